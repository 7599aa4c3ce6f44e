// Variance reduction aimed at thresholds and limits, after Picheny et al. (2010).
//
// A point is misclassified with a probability that grows with its standard deviation σ, and with the density φ(z)/σ
// of its output at a level. Lowering its variance by Δ lowers σ by Δ/2σ. So the score is ALC with weights φ(z)/σ².
// Those vanish away from the contours, so the reference points are resampled from many draws, in proportion to their
// doubt.
#include <algorithm>
#include <cmath>

#include "strategy/score.h"

namespace sonde {
namespace {

constexpr Index kContourDraws = 4'096;
constexpr Index kContourPoints = 256;
// Tails heavier than the model's keep some attention on regions that it is wrongly sure of.
constexpr double kWidening = 1.5;

// The logarithm of φ(z), summed over an output's levels. A limit matters only where the other outputs keep theirs.
double LogDoubt(const Output& output, double mean, double variance, double log_others_within) {
  const auto at = [&](double level) { return -0.5 * std::pow(level - mean, 2) / variance; };
  const double limits = std::max(at(output.min), at(output.max)) + log_others_within;
  return std::isnan(output.threshold) ? limits : std::max(limits, at(output.threshold));
}

// Each point's doubt about each of `aimed`, relative to the greatest.
Matrix Doubts(const Outputs& outputs, const Indices& aimed, const Prediction& prediction) {
  Matrix doubts(prediction.mean.rows(), prediction.mean.cols());
  Vector within(doubts.cols());
  for (Index i = 0; i < doubts.rows(); ++i) {
    for (Index k = 0; k < doubts.cols(); ++k) {
      within[k] = std::max(LogWithinLimits(outputs[aimed[k]], prediction.mean(i, k), prediction.variance(i, k)), -1e12);
    }
    const double all = within.sum();
    for (Index k = 0; k < doubts.cols(); ++k) {
      doubts(i, k) = LogDoubt(outputs[aimed[k]], prediction.mean(i, k), prediction.variance(i, k), all - within[k]);
    }
  }
  doubts = doubts.cwiseMax(-1e300);
  return (doubts.array() - doubts.maxCoeff()).exp();
}

struct Target {
  Matrix settings;
  Matrix weights;  // one column an output
};

Target Aim(const Step& step) {
  const Campaign& campaign = step.campaign;
  Indices aimed = step.Known();
  std::erase_if(aimed,
                [&](Index k) { return !HasLimits(campaign.outputs[k]) && std::isnan(campaign.outputs[k].threshold); });
  Rng rng = campaign.Stream("contour");
  const Matrix draws = step.feasibility.Keep(
      campaign.space.Draw(Sobol(kContourDraws, campaign.space.dimension(), rng.Bits()), rng), kContourPoints);
  Prediction prediction = step.posterior.Predict(campaign.space.Encode(draws), campaign.work, aimed);
  const Eigen::Array<double, 1, Eigen::Dynamic> unit = step.posterior.scale()(aimed).array().square().transpose();
  const Eigen::ArrayXXd relative = (kWidening * kWidening * (prediction.variance.array().rowwise() / unit)).max(1e-16);
  prediction.variance = relative.rowwise() * unit;
  const Matrix doubts = Doubts(campaign.outputs, aimed, prediction);

  // Systematic resampling: a point is drawn once for each stride that its doubt spans.
  const Vector total = doubts.rowwise().sum();
  const double stride = total.sum() / kContourPoints;
  Indices rows;
  std::vector<double> copies;
  double position = rng.Uniform();
  for (Index i = 0; i < total.size(); ++i) {
    position += total[i] / stride;
    if (position < 1) continue;
    rows.push_back(i);
    copies.push_back(std::floor(position));
    position -= copies.back();
  }
  Target target{Rows(draws, rows), Matrix::Zero(std::ssize(rows), step.posterior.outputs())};
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (Index k = 0; k < std::ssize(aimed); ++k) {
      target.weights(i, aimed[k]) = copies[i] * doubts(rows[i], k) / total[rows[i]] / relative(rows[i], k);
    }
  }
  return target;
}

class Contour : public ViewScore {
 public:
  Contour(const Step& step, Target target)
      : ViewScore(step, step.campaign.space.Encode(target.settings)), target_(std::move(target)) {}

  Vector Values() const override { return view().VarianceReduction(target_.weights); }
  Matrix Leads(Rng& /*rng*/) const override { return target_.settings; }

 private:
  Target target_;
};

}  // namespace

std::unique_ptr<Score> MakeContour(const Step& step) { return std::make_unique<Contour>(step, Aim(step)); }

}  // namespace sonde
