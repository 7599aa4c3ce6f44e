#include "surrogate/growing_factor.h"

#include <cmath>

#include "numeric/linalg.h"

namespace sonde {

GrowingFactor::GrowingFactor(const Matrix& covariance) {
  Matrix factor = JitteredCholesky(covariance);
  log_determinant_ = 2 * factor.diagonal().array().log().sum();
  InvertLower(factor);
  head_ = std::make_shared<const Matrix>(std::move(factor));
}

const Vector& GrowingFactor::Append(const Vector& covariance, double variance, double floor) {
  const Index head = head_->rows();
  Vector solved = Vector::Zero(size() + 1);  // A⁻¹ covariance
  const Vector whitened = head_->triangularView<Eigen::Lower>() * covariance.head(head);
  solved.head(head) = head_->triangularView<Eigen::Lower>().transpose() * whitened;
  double explained = whitened.squaredNorm();
  for (const auto& row : tail_) {
    const double share = row->dot(covariance.head(row->size()));
    solved.head(row->size()) += share * *row;
    explained += share * share;
  }
  const double left = std::max(variance - explained, floor);
  solved[size()] = -1;
  log_determinant_ += std::log(left);
  return *tail_.emplace_back(std::make_shared<const Vector>(solved / -std::sqrt(left)));
}

Vector GrowingFactor::InverseDiagonal() const {
  Vector diagonal = Vector::Zero(size());
  diagonal.head(head_->rows()) = head_->colwise().squaredNorm();
  for (const auto& row : tail_) diagonal.head(row->size()) += row->cwiseAbs2();
  return diagonal;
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
