#include "surrogate/tuning.h"

#include <algorithm>
#include <numeric>

#include "numeric/linalg.h"
#include "numeric/minimize.h"
#include "numeric/selection.h"
#include "surrogate/hints.h"

namespace sonde {
namespace {

// Outputs that share a kernel are tuned on an even sample of this many.
constexpr Index kTunedOutputs = 16;

// `count` rows, drawn from the `reach` that are nearest to a random one.
Indices Neighbourhood(const Matrix& x, Index reach, Index count, Rng& rng) {
  Indices rows(x.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (reach < x.rows()) {
    const RowVector centre = x.row(rng.Below(x.rows()));
    Vector distance = Vector::Zero(x.rows());
    for (Index j = 0; j < x.cols(); ++j) distance.array() += (x.col(j).array() - centre[j]).square().min(1);
    std::nth_element(rows.begin(), rows.begin() + reach, rows.end(),
                     [&](Index a, Index b) { return distance[a] < distance[b]; });
  }
  Indices chosen = rng.Choose(reach, count);
  for (Index& row : chosen) row = rows[row];
  return chosen;
}

}  // namespace

Vector PriorMeans(const Model& model) {
  Vector theta(model.priors.size());
  for (Index i = 0; i < theta.size(); ++i) theta[i] = model.priors[i].mean;
  return theta;
}

double LogPrior(const Model& model, const Vector& theta) {
  double sum = 0;
  for (Index i = 0; model.use_priors && i < theta.size(); ++i) {
    sum -= std::pow((theta[i] - model.priors[i].mean) / model.priors[i].stddev, 2) / 2;
  }
  return sum;
}

Tuner::Tuner(const Data& data, const Span& span, const Inputs& inputs, Index group_rows, Index groups, Rng rng,
             const Work& work)
    : span_(span), work_(work) {
  const Index n = data.x.rows();
  const Indices outputs = Midpoints(data.y.cols(), kTunedOutputs);
  const Index rows = std::min(n, group_rows);
  groups = std::min(groups, (n + rows - 1) / rows);
  for (Index g = 0; g < groups; ++g) {
    const Index reach = g == 0 ? n : n * std::pow(static_cast<double>(rows) / n, g / (groups - 1.0));
    groups_.push_back(Select(data, Neighbourhood(data.x, std::clamp(reach, rows, n), rows, rng), outputs));
  }
  hints_ = FindHints(groups_[0].x, groups_[0].y.col(0), inputs);
}

double Tuner::Cost(const Model& model, const Vector& theta, Vector& gradient) const {
  std::vector<Vector> gradients(groups_.size(), Vector::Zero(theta.size()));
  Vector costs(groups_.size());
  work_.ForEach(costs.size(),
                [&](Index g) { costs[g] = NegativeLogLikelihood(model, theta, groups_[g], span_, gradients[g]); });
  gradient = std::accumulate(gradients.begin() + 1, gradients.end(), gradients[0]);
  for (Index i = 0; model.use_priors && i < theta.size(); ++i) {
    gradient[i] += (theta[i] - model.priors[i].mean) / std::pow(model.priors[i].stddev, 2);
  }
  return costs.sum() - LogPrior(model, theta);
}

Tuner::Tuned Tuner::Climb(const Model& model, const Vector& start, int evaluations) const {
  // The search runs in units of each narrow prior's width.
  const Index size = start.size();
  Vector unit(size), lower(size), upper(size);
  for (Index i = 0; i < size; ++i) {
    unit[i] = std::min(1.0, model.priors[i].stddev);
    lower[i] = model.priors[i].lower / unit[i];
    upper[i] = model.priors[i].upper / unit[i];
  }
  const auto cost = [&](const Vector& position, Vector& gradient) {
    const double value = Cost(model, position.cwiseProduct(unit), gradient);
    gradient.array() *= unit.array();
    return value;
  };
  const Minimum minimum = Minimize(cost, start.cwiseQuotient(unit), lower, upper, evaluations, 3e-3);
  Tuned tuned{minimum.x.cwiseProduct(unit), -minimum.value};
  for (const Data& group : groups_) tuned.log_posterior -= Overreach(model, tuned.theta, group, span_);
  return tuned;
}

double Tuner::Complexity(const Model& model, const Vector& theta) const {
  // The curvature, in units of the priors' widths, from differences of the analytic gradient.
  constexpr double kStep = 1e-3;
  const Index size = theta.size();
  Vector widths(size), here, there;
  for (Index i = 0; i < size; ++i) widths[i] = model.priors[i].stddev;
  Cost(model, theta, here);
  Matrix curvature(size, size);
  for (Index i = 0; i < size; ++i) {
    Cost(model, theta + kStep * widths[i] * Vector::Unit(size, i), there);
    curvature.col(i) = (there - here).cwiseProduct(widths) / kStep;
  }
  if (!curvature.allFinite()) return size;
  return SymmetricEigensystem((curvature + curvature.transpose()) / 2).values.array().max(1).log().sum() / 2;
}

Vector Tuner::FreshStart(const Model& model) const {
  Vector best = PriorMeans(model);
  double least = kInfinity;
  for (const Hints& hints : hints_) {
    Vector theta = PriorMeans(model);
    if (!model.kernel->Start(hints, theta)) break;
    Vector unused;
    const double cost = Cost(model, theta, unused);
    if (cost < least) best = theta;
    least = std::min(least, cost);
  }
  return best;
}

}  // namespace sonde
