#include "numeric/classifier.h"

#include <algorithm>
#include <cmath>

#include "numeric/linalg.h"
#include "numeric/normal.h"

namespace sonde {
namespace {

constexpr int kMostSweeps = 12;
// A site is left alone unless it would move its posterior by this share of a standard deviation, or of a precision.
constexpr double kSettled = 0.01;

}  // namespace

// Each label is stood in for by a site: a normal observation, chosen to give the posterior its true mean and variance.
Classifier::Classifier(const Matrix& covariance, double mean, const Vector& labels) : mean_(mean) {
  const Index n = labels.size();
  Matrix joint = covariance;
  Vector means = Vector::Zero(n);  // all less `mean`
  Vector precisions = Vector::Zero(n);
  Vector shifts = Vector::Zero(n);  // a site's precision times its mean
  bool moved = true;
  for (int sweep = 0; moved && sweep < kMostSweeps; ++sweep) {
    moved = false;
    score_ = 0;
    for (Index i = 0; i < n; ++i) {
      const double now = joint(i, i);
      const double others_variance = 1 / (1 / now - precisions[i]);
      if (!(others_variance > 0 && std::isfinite(others_variance))) continue;  // lost to rounding
      const double others_mean = others_variance * (means[i] / now - shifts[i]);
      const double z = std::max(labels[i] * (mean + others_mean) / std::sqrt(others_variance), -20.0);
      score_ += std::log(NormalBelow(z));
      const double hazard = NormalDensity(z) / NormalBelow(z);
      const double new_mean = others_mean + labels[i] * hazard * std::sqrt(others_variance);
      const double new_variance = others_variance * (1 - hazard * (z + hazard));
      const double gain = 1 / new_variance - 1 / now;
      if (std::abs(gain * now) < kSettled && std::abs(new_mean - means[i]) < kSettled * std::sqrt(now)) continue;
      moved = true;
      precisions[i] += gain;
      shifts[i] += new_mean / new_variance - means[i] / now;
      const Vector slopes = joint.col(i) / now;
      means += (new_mean - means[i]) * slopes;
      joint.noalias() += (new_variance - now) * slopes * slopes.transpose();
    }
  }
  for (Index i = 0; i < n; ++i) {
    if (precisions[i] * joint(i, i) > kSettled / 10) support_.push_back(i);
  }
  if (support_.empty()) return;
  Matrix noisy = covariance(support_, support_);
  noisy.diagonal() += precisions(support_).cwiseInverse();
  factor_ = JitteredCholesky(noisy);
  whitened_ = SolveLower(factor_, shifts(support_).cwiseQuotient(precisions(support_)));
}

Vector Classifier::Chances(const Matrix& cross, double variance) const {
  if (support_.empty()) return Vector::Constant(cross.cols(), NormalBelow(mean_ / std::sqrt(variance)));
  const Matrix whitened = SolveLower(factor_, cross);
  const Eigen::ArrayXd means = mean_ + (whitened.transpose() * whitened_).array();
  const Eigen::ArrayXd variances = (variance - whitened.colwise().squaredNorm().array()).max(1e-12 * variance);
  return (means / variances.sqrt()).unaryExpr(&NormalBelow);
}

}  // namespace sonde
