// Noisy expected improvement (Letham, Karrer, Ottoni and Bakshy 2019), in logarithms (Ament et al. 2023).
//
// Under noise the best value so far is itself uncertain. Each scenario therefore draws the true values at the rivals:
// the best results, the pending trials and the batch's picks. Given those, a candidate is normal, and its improvement
// over the best rival has a closed form. The score is the logarithm of the scenarios' mean, plus that of the
// probability that the candidate keeps the limits.
//
// Each member of an ensemble has scenarios of its own. Gains lie in the tail, where one hopeful member counts for far
// more than it does in a normal distribution with the ensemble's mean and variance.
#include <algorithm>
#include <cmath>

#include "numeric/normal.h"
#include "numeric/selection.h"
#include "strategy/score.h"
#include "strategy/search.h"

namespace sonde {
namespace {

constexpr Index kScenarios = 32;
constexpr Index kMostMembers = 3;  // the heaviest
constexpr Index kRivalResults = 24;
constexpr Index kLeadingResults = 4;
constexpr Index kLeadsPerRadius = 64;
constexpr double kLeastVariance = 1e-12;
constexpr double kDoubtKept = 0.1;  // of a variance

// The logarithm of the mean, over `u`, of E[max(0, u + Z)] for a standard normal Z.
double LogMeanExcess(const Eigen::Array<double, kScenarios, 1>& u) {
  const double top = u.maxCoeff();
  if (top < -25) {  // the direct form would underflow
    return -0.5 * (top * top + kLogTwoPi) - 2 * std::log(-top) + std::log1p(-3 / (top * top)) - std::log(kScenarios);
  }
  const double negligible = -std::sqrt(std::pow(std::min(top, 0.0), 2) + 30);
  double sum = 0;
  for (const double each : u) {
    if (each > negligible) sum += NormalDensity(each) + each * NormalBelow(each);
  }
  return std::log(sum / kScenarios);
}

// Standard normal draws with mean 0 and variance 1 exactly.
Vector BalancedNormals(Rng& rng) {
  const Vector half = rng.Normal(kScenarios / 2, 1);
  const Vector draws = Stack(half, -half);
  return draws(rng.Choose(kScenarios, kScenarios)) * (std::sqrt(kScenarios) / draws.norm());
}

// One member's draws of the true values at the rivals, and what each draw makes of the other points.
class Scenarios {
 public:
  // `unit` turns the output into a gain, of which more is better. `worst` is the gain to beat in a scenario in which no
  // rival keeps the limits.
  Scenarios(const Posterior& hypothesis, Index output, double unit, double worst, const Matrix& points, Rng rng,
            const Work& work)
      : output_(output),
        unit_(unit),
        view_(hypothesis, points, Matrix(), Matrix(), work),
        means_((view_.candidates().mean.col(output) * unit).transpose().replicate(kScenarios, 1)),
        initial_variance_(view_.candidates().variance.col(output) * (unit * unit)),
        variance_(initial_variance_),
        best_(Vector::Constant(kScenarios, worst)),
        loadings_(points.rows(), kRivalResults),
        rng_(rng) {}

  // Draws a point's true value in each scenario: one more column of a Cholesky factor. `within` is the probability
  // that it keeps the limits.
  void AddRival(Index point, double within) {
    const Vector draws = BalancedNormals(rng_);
    if (variance_[point] > kLeastVariance) {
      if (drawn_ == loadings_.cols()) loadings_.conservativeResize(Eigen::NoChange, 2 * drawn_);
      const auto earlier = loadings_.leftCols(drawn_);
      // Outputs that share a kernel have one covariance, so it is scaled to agree with this one's variance.
      Vector covariance = view_.Covariance(output_, point);
      covariance *= initial_variance_[point] / std::max(covariance[point], 1e-300);
      covariance -= earlier * earlier.row(point).transpose();
      // Rounding must not explain more than a point's variance.
      const Vector most = variance_.cwiseMax(0).cwiseSqrt();
      const Vector loading = (covariance / most[point]).cwiseMin(most).cwiseMax(-most);
      means_.noalias() += draws * loading.transpose();
      variance_ -= loading.cwiseAbs2();
      loadings_.col(drawn_++) = loading;
    }
    for (Index s = 0; s < kScenarios; ++s) {
      if (rng_.Uniform() < within) best_[s] = std::max(best_[s], means_(s, point));
    }
  }

  // The logarithm of a point's expected improvement, in the output's units, if at least the share `kept` of its
  // variance outlasts the rivals.
  double LogImprovement(Index point, double kept) const {
    const double stddev = std::sqrt(std::max({variance_[point], kept * initial_variance_[point], kLeastVariance}));
    return std::log(stddev / std::abs(unit_)) + LogMeanExcess((means_.col(point) - best_) / stddev);
  }

 private:
  Index output_;
  double unit_;
  View view_;
  Matrix means_;  // one row a scenario and one column a point
  Vector initial_variance_;
  Vector variance_;
  Vector best_;  // in each scenario
  Matrix loadings_;
  Index drawn_ = 0;  // the rivals that were still uncertain
  Rng rng_;
};

class Improvement final : public Score {
 public:
  Improvement(const Step& step, Index output)
      : Score(step), output_(output), unit_(campaign().outputs[output].direction / posterior().scale()[output]) {
    for (const Index k : step.Known()) {
      if (HasLimits(campaign().outputs[k])) limited_.push_back(k);
    }
    const Block& block = posterior().block_of(output);
    const Vector gains = posterior().data().y.col(output) * unit_;
    worst_ = gains(block.rows).minCoeff() - 1;
    best_results_ = Rows(campaign().settings, Greatest(Merits(gains), kRivalResults));
    const double level = posterior().Mean(space().Encode(best_results_.topRows(1)), work(), {output})(0);
    for (Index m = 0; m < std::min(kMostMembers, std::ssize(block.parts)); ++m) {
      hypotheses_.push_back(posterior().Hypothesis(output, m, level));
    }
  }

  void Start(const Matrix& candidates) override {
    candidates_ = candidates.rows();
    const Matrix points = space().Encode(Stack(candidates, Stack(best_results_, step().pending)));
    log_within_ = LogWithinAllLimits(points);
    batched_ = step().pending.rows() > 0;
    members_.resize(hypotheses_.size());
    work().ForEach(std::ssize(members_), [&](Index m) {
      // The same draws in every round of a search.
      const Rng rng = campaign().Stream("scenarios " + std::to_string(m));
      members_[m] = std::make_unique<Scenarios>(hypotheses_[m], output_, unit_, worst_, points, rng, work());
      for (Index i = candidates_; i < points.rows(); ++i) {
        work().Check();
        members_[m]->AddRival(i, std::exp(log_within_[i]));
      }
    });
  }

  Vector Values() const override {
    // A few picks pin a peak down, but measurements are noisy. Without some doubt left there, the rest of a plate
    // would go to whatever is still uncertain, however hopeless.
    const double kept = batched_ ? kDoubtKept : 0;
    const std::vector<Block::Part>& parts = posterior().block_of(output_).parts;
    Vector values(candidates_);
    work().ForBlocks(candidates_, 128, [&](Index first, Index count) {
      Eigen::ArrayXd each(members_.size());
      for (Index i = first; i < first + count; ++i) {
        for (Index m = 0; m < each.size(); ++m) {
          each[m] = std::log(parts[m].weight) + members_[m]->LogImprovement(i, kept);
        }
        values[i] = each.maxCoeff() + std::log((each - each.maxCoeff()).exp().sum());
      }
    });
    return values + log_within_.head(candidates_);
  }

  void Pick(Index candidate) override {
    batched_ = true;
    work().ForEach(std::ssize(members_),
                   [&](Index m) { members_[m]->AddRival(candidate, std::exp(log_within_[candidate])); });
  }

  Matrix Leads(Rng& rng) const override {
    const Matrix centres = best_results_.topRows(std::min(kLeadingResults, best_results_.rows()));
    return Stack(Scatter(space(), centres, kLeadsPerRadius, 0.15, rng),
                 Scatter(space(), centres, kLeadsPerRadius, 0.03, rng));
  }
  bool peaked() const override { return true; }

 private:
  // The gains, with results that broke a limit behind all others.
  Vector Merits(Vector gains) const {
    const double penalty = gains(posterior().block_of(output_).rows).maxCoeff() - worst_;
    for (const Index k : limited_) {
      const auto y = posterior().data().y.col(k).array();
      gains -= penalty * (y < campaign().outputs[k].min || y > campaign().outputs[k].max).cast<double>().matrix();
    }
    return gains;
  }

  Vector LogWithinAllLimits(const Matrix& points) const {
    Vector sum = Vector::Zero(points.rows());
    if (limited_.empty()) return sum;
    const Prediction prediction = posterior().Predict(points, work(), limited_);
    for (Index k = 0; k < std::ssize(limited_); ++k) {
      for (Index i = 0; i < sum.size(); ++i) {
        sum[i] += LogWithinLimits(campaign().outputs[limited_[k]], prediction.mean(i, k), prediction.variance(i, k));
      }
    }
    return sum;
  }

  Index output_;
  double unit_;  // see Scenarios; gains are in units of the output's scale
  Indices limited_;
  double worst_ = 0;
  Matrix best_results_;
  std::vector<Posterior> hypotheses_;  // of the output's heaviest members

  Index candidates_ = 0;  // the first rivals follow them
  Vector log_within_;
  bool batched_ = false;
  std::vector<std::unique_ptr<Scenarios>> members_;
};

}  // namespace

std::unique_ptr<Score> MakeImprovement(const Step& step) {
  return std::make_unique<Improvement>(step, step.campaign.outputs.optimised().value_or(0));
}

}  // namespace sonde
