// The inverse Cholesky factor of a covariance matrix that grows by rows.
#pragma once

#include <memory>

#include "numeric/matrix.h"

namespace sonde {

// Holds L⁻¹, since multiplying by it is up to three times faster than solving with L. Copies share all rows, and each
// added row is stored by itself, so that its bits do not depend on how many came with it.
class GrowingFactor {
 public:
  explicit GrowingFactor(const Matrix& covariance);

  // L⁻¹b.
  Vector Whiten(const Vector& b) const;
  // Adds a row, given its whitened covariance with the others and the variance that they leave unexplained.
  void Append(const Vector& whitened, double unexplained);

  Index size() const { return head_->rows() + std::ssize(tail_); }
  double log_determinant() const { return log_determinant_; }
  // The diagonal of the covariance's inverse.
  const Vector& inverse_diagonal() const { return inverse_diagonal_; }

  // b L⁻ᵀ, and L⁻ᵀ b.
  Matrix WhitenRows(Matrix b) const;
  Matrix TransposeTimes(const Matrix& b) const;

 private:
  Matrix Tail() const;

  std::shared_ptr<const Matrix> head_;
  std::vector<std::shared_ptr<const Vector>> tail_;
  Vector inverse_diagonal_;
  double log_determinant_ = 0;
};

}  // namespace sonde
