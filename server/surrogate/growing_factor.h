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

  // Adds a row, given its covariance with the others and its variance. The part of that variance that the others do
  // not explain is kept at `floor` or more. Returns the new row of L⁻¹.
  const Vector& Append(const Vector& covariance, double variance, double floor);

  Index size() const { return head_->rows() + std::ssize(tail_); }
  double log_determinant() const { return log_determinant_; }
  // The diagonal of the covariance's inverse.
  Vector InverseDiagonal() const;

  // b L⁻ᵀ, and L⁻ᵀ b.
  Matrix WhitenRows(Matrix b) const;
  Matrix TransposeTimes(const Matrix& b) const;

 private:
  Matrix Tail() const;

  std::shared_ptr<const Matrix> head_;
  std::vector<std::shared_ptr<const Vector>> tail_;
  double log_determinant_ = 0;
};

}  // namespace sonde
