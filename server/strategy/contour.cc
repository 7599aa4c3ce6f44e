// Stepwise reduction of the area on the wrong side of thresholds and limits (Bect et al. 2012).
//
// Across a contour, the chance of being on the wrong side adds up to a width that is proportional to the standard
// deviation there. So the score is the share by which a measurement would lower that, averaged over reference points
// that are resampled from many draws in proportion to their doubt.
#include <algorithm>
#include <cmath>

#include "strategy/score.h"

namespace sonde {
namespace {

constexpr Index kContourPoints = 256;
// Doubt falls from a level as Student's t does. Its narrow core keeps measurements on the contour, and its tails keep
// some attention on regions that the model is wrongly sure of.
constexpr double kDoubtWidth = 0.6;  // in standard deviations
constexpr double kDoubtDegrees = 5;
// For the same reason, other outputs' limits rule a region out with this many times their variances.
constexpr double kLimitWidening = 2.25;

// A prediction costs the square of the results.
Index ContourDraws(const Campaign& campaign) { return campaign.settings.rows() <= 300 ? 8'192 : 4'096; }

// The logarithm of the doubt at an output's nearest level. A limit matters only where the other outputs keep theirs.
double LogDoubt(const Output& output, double mean, double variance, double log_others_within) {
  const auto at = [&](double level) {
    return -(kDoubtDegrees + 1) / 2 * std::log1p(std::pow((level - mean) / kDoubtWidth, 2) / variance / kDoubtDegrees);
  };
  const double limits = std::max(at(output.min), at(output.max)) + log_others_within;
  return std::isnan(output.threshold) ? limits : std::max(limits, at(output.threshold));
}

// Each point's doubt about each of `aimed`, relative to the greatest.
Matrix Doubts(const Outputs& outputs, const Indices& aimed, const Prediction& prediction) {
  Matrix doubts(prediction.mean.rows(), prediction.mean.cols());
  Vector within(doubts.cols());
  for (Index i = 0; i < doubts.rows(); ++i) {
    for (Index k = 0; k < doubts.cols(); ++k) {
      const double variance = kLimitWidening * prediction.variance(i, k);
      within[k] = std::max(LogWithinLimits(outputs[aimed[k]], prediction.mean(i, k), variance), -1e12);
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
      campaign.space.Draw(Sobol(ContourDraws(campaign), campaign.space.dimension(), rng.Bits()), rng), kContourPoints);
  Prediction prediction = step.posterior.Predict(campaign.space.Encode(draws), campaign.work, aimed);
  const Eigen::Array<double, 1, Eigen::Dynamic> unit = step.posterior.scale()(aimed).array().square().transpose();
  prediction.variance = (prediction.variance.array().rowwise() / unit).max(1e-16).rowwise() * unit;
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
      target.weights(i, aimed[k]) = copies[i] * doubts(rows[i], k) / total[rows[i]];
    }
  }
  return target;
}

class Contour : public ViewScore {
 public:
  Contour(const Step& step, Target target)
      : ViewScore(step, step.campaign.space.Encode(target.settings)), target_(std::move(target)) {}

  Vector Values() const override { return view().StddevReduction(target_.weights); }
  Matrix Leads(Rng& /*rng*/) const override { return target_.settings; }

 private:
  Target target_;
};

}  // namespace

std::unique_ptr<Score> MakeContour(const Step& step) { return std::make_unique<Contour>(step, Aim(step)); }

}  // namespace sonde
