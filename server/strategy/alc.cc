// Active learning Cohn: how much a measurement would lower the variance, averaged over the inputs (Cohn 1996).
#include "strategy/score.h"

namespace sonde {
namespace {

constexpr Index kReferencePoints = 256;

// Where the error is averaged: over the whole space, even if this call fixes parameters, but only where it is feasible.
Matrix AlcReference(const Step& step) {
  const Space& space = step.campaign.space;
  Rng rng = step.campaign.Stream("alc");
  const bool small_pool = space.pool().rows() > 0 && space.pool().rows() <= kReferencePoints;
  const Matrix draws =
      small_pool ? space.pool() : space.Draw(Sobol(kReferencePoints, space.dimension(), rng.Bits()), rng);
  return space.Encode(step.feasibility.Keep(draws, kReferencePoints / 8));
}

class Alc : public ViewScore {
 public:
  explicit Alc(const Step& step) : ViewScore(step, AlcReference(step)) {}
  Vector Values() const override { return view().VarianceReduction(); }
};

}  // namespace

std::unique_ptr<Score> MakeAlc(const Step& step) { return std::make_unique<Alc>(step); }

}  // namespace sonde
