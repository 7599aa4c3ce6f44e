#include "surrogate/hints.h"

#include <algorithm>
#include <numeric>

#include "numeric/linalg.h"

namespace sonde {
namespace {

Indices Ascending(const Vector& values) {
  Indices order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] < values[b]; });
  return order;
}

// The direction of the weighted least-squares plane.
RowVector Uphill(const Matrix& x, const Vector& y, const Vector& weights) {
  const Vector roots = weights.cwiseSqrt();
  const Matrix centred = roots.asDiagonal() * (x.rowwise() - weights.transpose() * x / weights.sum());
  Matrix gram = Gram(centred);
  gram.diagonal().array() += 1e-3;
  const Vector slope = SolveCholesky(JitteredCholesky(gram), centred.transpose() * roots.cwiseProduct(y));
  Index steepest = 0;
  slope.cwiseAbs().maxCoeff(&steepest);
  return slope.normalized().transpose() * (slope[steepest] < 0 ? -1 : 1);
}

// Midway between the two results, in order along `direction`, where a step explains most.
RowVector BestSplit(const Matrix& x, const Vector& y, const RowVector& direction) {
  const Indices order = Ascending(x * direction.transpose());
  const Index n = y.size();
  const double mean = y.mean();
  Index best = 1;
  double best_gain = 0;
  double sum = 0;
  for (Index i = 1; i < n; ++i) {
    sum += y[order[i - 1]] - mean;
    const double gain = sum * sum / (i * (n - i));
    if (gain > best_gain) best = i;
    best_gain = std::max(best_gain, gain);
  }
  return (x.row(order[best - 1]) + x.row(order[best])) / 2;
}

}  // namespace

Pilot PilotResiduals(const Matrix& x, const Vector& y, const Inputs& inputs) {
  Radial radial{Radial::Profile::kMatern32};
  Matrix features(x.rows(), 1 + x.cols());
  features << Vector::Ones(x.rows()), x.cwiseMin(1e6).cwiseMax(-1e6) / (0.4 * std::sqrt(x.cols()));
  for (const int labels : inputs) radial.label_distances.push_back(labels > 0 ? 3.0 / x.cols() : 0);
  Matrix inverse = 0.05 * Matrix::Identity(x.rows(), x.rows());
  AddCovariance(radial, features, features, inverse);
  inverse = JitteredCholesky(inverse);
  InvertFromCholesky(inverse);
  return {(inverse * y).cwiseQuotient(inverse.diagonal()), inverse.diagonal().cwiseSqrt().cwiseInverse()};
}

std::vector<Hints> FindHints(const Matrix& x, const Vector& y, const Inputs& inputs) {
  Matrix numbers = x.cwiseMax(-1).cwiseMin(2);
  const Pilot pilot = PilotResiduals(x, y, inputs);
  const Indices worst = Ascending(-pilot.residual.cwiseAbs().cwiseQuotient(pilot.stddev));
  for (Index j = 0; j < x.cols(); ++j) {
    if (inputs[j] > 0) numbers.col(j).setZero();
  }
  Index extreme = 0;
  (y.array() - y.mean()).abs().maxCoeff(&extreme);
  const RowVector overall = Uphill(numbers, y, Vector::Ones(y.size()));
  std::vector<Hints> hints = {{numbers.row(extreme), BestSplit(numbers, y, overall), overall}};
  for (Index k = 0; k < std::min<Index>(3, y.size()); ++k) {
    const RowVector peak = numbers.row(worst[k]);
    const Eigen::ArrayXd distance = (numbers.rowwise() - peak).rowwise().norm();
    Index across = 0;
    ((y.array() - y[worst[k]]).abs() / (distance + 0.05)).maxCoeff(&across);
    const Vector nearness = (-distance.square() / (0.05 * x.cols())).exp();
    hints.push_back({peak, (peak + numbers.row(across)) / 2, Uphill(numbers, y, nearness)});
  }
  return hints;
}

}  // namespace sonde
