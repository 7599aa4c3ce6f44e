// Noisy expected improvement (Letham, Karrer, Ottoni and Bakshy 2019), in logarithms (Ament et al. 2023).
//
// Under noise the best value so far is itself uncertain. Each scenario therefore draws the true values at the rivals:
// the best results, the pending trials and the batch's picks. Given those, a candidate is normal, and its improvement
// over the best rival has a closed form. The score is the logarithm of the scenarios' mean, plus that of the
// probability that the candidate keeps the limits.
#include <algorithm>
#include <cmath>

#include "numeric/normal.h"
#include "numeric/selection.h"
#include "strategy/score.h"
#include "strategy/search.h"

namespace sonde {
namespace {

constexpr Index kScenarios = 32;
constexpr Index kRivalResults = 24;
constexpr Index kLeadingResults = 4;
constexpr Index kLeadsPerRadius = 64;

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

class Improvement final : public Score {
 public:
  Improvement(const Step& step, Index output)
      : Score(step),
        output_(output),
        unit_(campaign().outputs[output].direction / posterior().scale()[output]),
        rng_(0) {
    for (const Index k : step.Known()) {
      if (HasLimits(campaign().outputs[k])) limited_.push_back(k);
    }
    const Vector gains = posterior().data().y.col(output) * unit_;
    worst_ = gains(posterior().block_of(output).rows).minCoeff() - 1;
    best_results_ = Rows(campaign().settings, Greatest(Merits(gains), kRivalResults));
  }

  void Start(const Matrix& candidates) override {
    candidates_ = candidates.rows();
    const Matrix rivals = Stack(best_results_, step().pending);
    points_ = space().Encode(Stack(candidates, rivals));
    view_ = std::make_unique<View>(posterior(), points_, Matrix(), Matrix(), work());
    const Prediction& prediction = view_->candidates();
    means_ = (prediction.mean.col(output_) * unit_).transpose().replicate(kScenarios, 1);
    variance_ = prediction.variance.col(output_) * (unit_ * unit_);
    log_within_ = Vector::Zero(points_.rows());
    for (const Index k : limited_) {
      for (Index i = 0; i < points_.rows(); ++i) {
        log_within_[i] += LogWithinLimits(campaign().outputs[k], prediction.mean(i, k), prediction.variance(i, k));
      }
    }
    best_ = Vector::Constant(kScenarios, worst_);
    loadings_.resize(points_.rows(), rivals.rows());
    drawn_ = 0;
    rivals_ = 0;
    rng_ = campaign().Stream("scenarios");  // the same in every round of a search
    for (Index i = candidates_; i < points_.rows(); ++i) Pick(i);
  }

  Vector Values() const override {
    // A few picks pin a peak down, but measurements are noisy. Without some doubt left there, the rest of a plate
    // would go to whatever is still uncertain, however hopeless.
    const double kept = rivals_ > best_results_.rows() ? kDoubtKept * unit_ * unit_ : 0;
    Vector values(candidates_);
    work().ForBlocks(candidates_, 512, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        const double stddev =
            std::sqrt(std::max({variance_[i], kept * view_->candidates().variance(i, output_), kLeastVariance}));
        values[i] = std::log(stddev / std::abs(unit_)) + LogMeanExcess((means_.col(i) - best_) / stddev);
      }
    });
    return values + log_within_.head(candidates_);
  }

  // Draws the point's true value in each scenario: one more column of a Cholesky factor.
  void Pick(Index point) override {
    work().Check();
    ++rivals_;
    const Vector draws = BalancedNormals(rng_);
    if (variance_[point] > kLeastVariance) {
      if (drawn_ == loadings_.cols()) loadings_.conservativeResize(Eigen::NoChange, 2 * drawn_ + 1);
      const auto earlier = loadings_.leftCols(drawn_);
      // An ensemble's covariances are approximate, so they are scaled to agree with its variance at the point.
      Vector covariance = view_->Covariance(output_, point);
      covariance *= view_->candidates().variance(point, output_) * unit_ * unit_ / std::max(covariance[point], 1e-300);
      covariance -= earlier * earlier.row(point).transpose();
      // Rounding must not explain more than a point's variance.
      const Vector most = variance_.cwiseMax(0).cwiseSqrt();
      const Vector loading = (covariance / most[point]).cwiseMin(most).cwiseMax(-most);
      means_.noalias() += draws * loading.transpose();
      variance_ -= loading.cwiseAbs2();
      loadings_.col(drawn_++) = loading;
    }
    const double within = std::exp(log_within_[point]);
    for (Index s = 0; s < kScenarios; ++s) {
      if (rng_.Uniform() < within) best_[s] = std::max(best_[s], means_(s, point));
    }
  }

  Matrix Leads(Rng& rng) const override {
    const Matrix centres = best_results_.topRows(std::min(kLeadingResults, best_results_.rows()));
    return Stack(Scatter(space(), centres, kLeadsPerRadius, 0.15, rng),
                 Scatter(space(), centres, kLeadsPerRadius, 0.03, rng));
  }
  bool peaked() const override { return true; }

 private:
  static constexpr double kLeastVariance = 1e-12;
  static constexpr double kDoubtKept = 0.1;  // of a variance

  // The gains, with results that broke a limit behind all others.
  Vector Merits(Vector gains) const {
    const double penalty = gains(posterior().block_of(output_).rows).maxCoeff() - worst_;
    for (const Index k : limited_) {
      const auto y = posterior().data().y.col(k).array();
      gains -= penalty * (y < campaign().outputs[k].min || y > campaign().outputs[k].max).cast<double>().matrix();
    }
    return gains;
  }

  Index output_;
  double unit_;  // turns the output into a gain, of which more is better, in units of its scale
  Indices limited_;
  double worst_ = 0;  // the gain to beat in a scenario in which no rival keeps the limits
  Matrix best_results_;

  Index candidates_ = 0;
  Matrix points_;  // the candidates, then the first rivals
  std::unique_ptr<View> view_;
  Matrix means_;  // one row a scenario and one column a point
  Vector variance_;
  Vector log_within_;
  Vector best_;  // in each scenario
  Matrix loadings_;
  Index rivals_ = 0;
  Index drawn_ = 0;  // the rivals that were still uncertain
  Rng rng_;
};

}  // namespace

std::unique_ptr<Score> MakeImprovement(const Step& step) {
  return std::make_unique<Improvement>(step, step.campaign.outputs.optimised().value_or(0));
}

}  // namespace sonde
