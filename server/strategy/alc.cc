// Active learning Cohn: how much a measurement would lower the variance, averaged over the inputs (Cohn 1996).
#include "strategy/score.h"

namespace sonde {
namespace {

constexpr Index kReferencePoints = 192;
constexpr Index kMostWeighedResults = 2'000;  // leave-one-out errors cost too much beyond
constexpr double kMostSquaredError = 25;

// Where the error is averaged: over the whole space, even if this call fixes parameters, but only where it is feasible.
Matrix AlcReference(const Step& step) {
  const Space& space = step.campaign.space;
  Rng rng = step.campaign.Stream("alc");
  const bool small_pool = space.pool().rows() > 0 && space.pool().rows() <= kReferencePoints;
  const Matrix draws =
      small_pool ? space.pool() : space.Draw(Sobol(kReferencePoints, space.dimension(), rng.Bits()), rng);
  return step.feasibility.Keep(draws, kReferencePoints / 8);
}

// A model that is the same everywhere understates its error where the response is wild, and overstates it elsewhere.
// So each reference point counts by the standardised leave-one-out errors of the results around it, shrunk toward 1.
Matrix LocalWeights(const Step& step, const Matrix& reference) {
  const Data& data = step.posterior.data();
  if (!step.campaign.strategy.custom().surrogate().has_ensemble() || data.x.rows() > kMostWeighedResults) return {};
  const Prediction left_out = step.posterior.LeaveOneOut();
  const Eigen::ArrayXXd each = (data.y - left_out.mean).array().square() / left_out.variance.array();
  const Eigen::ArrayXd errors = each.isNaN().select(1, each.min(kMostSquaredError)).rowwise().mean();
  if (!(errors.mean() > 0)) return {};
  const Vector relative = errors / errors.mean();
  const Space& space = step.campaign.space;
  const Matrix squared = space.SquaredDistances(space.Quantiles(step.campaign.settings), space.Quantiles(reference));
  Vector weights(reference.rows());
  for (Index j = 0; j < weights.size(); ++j) {
    // Falls as distance to the power d + 2, so that the nearest results outweigh the many far ones.
    const Eigen::ArrayXd distances = squared.col(j).array() + 1e-4;
    const Eigen::ArrayXf ratios = (distances.minCoeff() / distances).cast<float>();
    const Vector nearness =
        (ratios.log() * static_cast<float>(space.dimension() / 2.0 + 1)).max(-40).exp().cast<double>();
    weights[j] = (nearness.dot(relative) + 1) / (nearness.sum() + 1);
  }
  return weights.replicate(1, data.y.cols());
}

class Alc : public ViewScore {
 public:
  Alc(const Step& step, const Matrix& reference)
      : ViewScore(step, step.campaign.space.Encode(reference)), weights_(LocalWeights(step, reference)) {}
  Vector Values() const override { return view().VarianceReduction(weights_); }

 private:
  Matrix weights_;
};

}  // namespace

std::unique_ptr<Score> MakeAlc(const Step& step) { return std::make_unique<Alc>(step, AlcReference(step)); }

}  // namespace sonde
