#include "surrogate/growing_factor.h"

#include <cmath>

#include "numeric/linalg.h"

namespace sonde {

GrowingFactor::GrowingFactor(const Matrix& covariance) {
  Matrix factor = JitteredCholesky(covariance);
  log_determinant_ = 2 * factor.diagonal().array().log().sum();
  InvertLower(factor);
  inverse_diagonal_ = factor.colwise().squaredNorm();
  head_ = std::make_shared<const Matrix>(std::move(factor));
}

Vector GrowingFactor::Whiten(const Vector& b) const {
  const Index head = head_->rows();
  Vector whitened(size());
  whitened.head(head) = head_->triangularView<Eigen::Lower>() * b.head(head);
  for (Index i = head; i < size(); ++i) whitened[i] = tail_[i - head]->dot(b.head(i + 1));
  return whitened;
}

void GrowingFactor::Append(const Vector& whitened, double unexplained) {
  const Index head = head_->rows();
  Vector row = Vector::Zero(size() + 1);
  row.head(head) = head_->triangularView<Eigen::Lower>().transpose() * whitened.head(head);
  for (Index i = head; i < size(); ++i) row.head(i + 1) += whitened[i] * *tail_[i - head];
  row[size()] = -1;
  tail_.push_back(std::make_shared<const Vector>(row / -std::sqrt(unexplained)));
  log_determinant_ += std::log(unexplained);
  inverse_diagonal_ = Stack(inverse_diagonal_, Vector::Zero(1)) + tail_.back()->cwiseAbs2();
}

Matrix GrowingFactor::Tail() const {
  Matrix columns = Matrix::Zero(size(), std::ssize(tail_));
  for (Index i = 0; i < columns.cols(); ++i) columns.col(i).head(tail_[i]->size()) = *tail_[i];
  return columns;
}

Matrix GrowingFactor::WhitenRows(Matrix b) const {
  if (!tail_.empty()) b.rightCols(std::ssize(tail_)) = b * Tail();
  MultiplyByLowerTransposed(*head_, b);
  return b;
}

Matrix GrowingFactor::TransposeTimes(const Matrix& b) const {
  const Index head = head_->rows();
  Matrix out = Tail() * b.bottomRows(size() - head);
  if (b.cols() == 1) {
    out.col(0).head(head) += head_->triangularView<Eigen::Lower>().transpose() * b.col(0).head(head);
  } else {
    out.topRows(head) += head_->transpose() * b.topRows(head);
  }
  return out;
}

}  // namespace sonde
