#include "strategy/candidates.h"

#include <algorithm>

#include "strategy/search.h"

namespace sonde {
namespace {

constexpr Index kSobolCandidates = 384;
constexpr Index kOtherCandidates = 1'000;
constexpr Index kCandidatesPerPick = 3;  // more, for each further pick of a batch

// The search for a narrow peak.
constexpr Index kSearchedPoolRows = 8'192;
constexpr int kClimbRounds = 8;
constexpr Index kClimbCloud = 96;
constexpr double kLastRadius = 0.01;
constexpr double kBatchRadius = 0.08;
constexpr Index kAnnealingPilot = 64;

Matrix UnitCandidates(const v1::Candidates& options, Index count, Index dimension, Rng& rng) {
  if (options.has_latin_hypercube()) return LatinHypercube(count, dimension, rng);
  if (!options.has_sobol()) return rng.Uniform(count, dimension);
  Matrix unit = Sobol(count, dimension, rng.Bits());
  // Error gathers on faces and corners, which even draws miss in many dimensions. What a stretch about the centre
  // takes outside lands on a face. Under heavy noise, the ends and middle of each axis say most about trends.
  const Index eighth = count / 8;
  auto near = unit.middleRows(count - 4 * eighth, 3 * eighth).array();
  auto far = unit.bottomRows(eighth).array();
  auto three_levels = unit.middleRows(count - 5 * eighth, eighth).array();
  near = (0.5 + 1.25 * (near - 0.5)).max(0).min(1);
  far = (0.5 + 2 * (far - 0.5)).max(0).min(1);
  three_levels = ((three_levels - 0.5).abs() > 0.2).select(three_levels.round(), 0.25 + three_levels / 2);
  return unit;
}

Index DrawCount(const v1::Candidates& options) {
  // Only one of these is set.
  return options.sobol().count() + options.random().count() + options.latin_hypercube().count() +
         options.voronoi().count();
}

Matrix Drawn(const v1::Candidates& options, const Untried& untried, Index count, Rng& rng) {
  if (untried.pooled()) return untried.Draw(count, rng);
  const Space& space = untried.space();
  Matrix settings = untried.Keep(space.Place(UnitCandidates(options, count, space.dimension(), rng), rng));
  // Many repeats mean a small or nearly exhausted grid.
  if (4 * settings.rows() < 3 * count) return Head(untried.Keep(Stack(settings, untried.Draw(count, rng))), count);
  return settings;
}

// The best settings that a search from `start` finds.
Matrix Searched(const Step& step, const Untried& untried, Score& score, const Matrix& start, Index batch, Rng& rng) {
  const v1::Candidates& options = step.campaign.strategy.custom().candidates();
  Search search(step, untried, score, rng);
  if (options.has_dual_annealing()) {
    const Index evaluations = options.dual_annealing().max_evaluations();
    search.Try(Head(start, evaluations / 2 + 1));
    search.Anneal(evaluations);
  } else if (untried.pooled()) {
    search.Try(untried.Draw(kSearchedPoolRows, rng));
  } else {
    search.Try(start);
    search.Climb(kClimbRounds, kClimbCloud, kLastRadius);
    // The climb ends in a knot, and a batch needs room around it.
    Matrix best = search.Best(kCandidatesPerPick);
    if (batch == 1 || best.rows() == 0) return best;
    const Matrix around = Scatter(untried.space(), best, kCandidatesPerPick * batch, kBatchRadius, rng);
    return Stack(search.Best(kCandidatesPerPick * batch), untried.space().Snap(around, rng));
  }
  return search.Best(kCandidatesPerPick * batch);
}

}  // namespace

Index DefaultCandidateCount(const v1::Candidates& options) {
  return options.has_sobol() ? kSobolCandidates : kOtherCandidates;
}

Matrix Candidates(const Step& step, const Untried& untried, const std::vector<Score*>& scores, Index batch) {
  const v1::Candidates& options = step.campaign.strategy.custom().candidates();
  const bool anneals = options.has_dual_annealing();
  Rng rng = step.campaign.Stream("candidates");
  const Index count = (anneals ? kAnnealingPilot : DrawCount(options)) + kCandidatesPerPick * (batch - 1);
  Matrix settings = Drawn(options, untried, count, rng);
  if (settings.rows() <= batch) return settings;
  for (Score* score : scores) {
    const Matrix leads = untried.pooled() ? Matrix() : score->Leads(rng);
    if (leads.rows() > 0) settings = untried.Keep(Stack(settings, untried.space().Snap(leads, rng)));
    if (!anneals && !(options.has_sobol() && score->peaked())) continue;
    const Matrix best = Searched(step, untried, *score, settings, batch, rng);
    // A lone score's single pick is settled by now.
    settings = batch == 1 && scores.size() == 1 ? best : untried.Keep(Stack(best, settings));
  }
  return step.feasibility.Keep(settings, batch);
}

}  // namespace sonde
