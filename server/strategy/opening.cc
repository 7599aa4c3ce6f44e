#include "strategy/opening.h"

#include <algorithm>
#include <queue>

#include "strategy/nearest.h"

namespace sonde {
namespace {

constexpr Index kMedoidDraws = 1'024;
constexpr Index kMatchedPoolRows = 4'096;

// Greedily picks the settings that most reduce the mean distance from all of them to the nearest run or pick.
Matrix Medoids(const Campaign& campaign, const Matrix& settings, Index count) {
  if (settings.rows() <= count) return settings;
  const Space& space = campaign.space;
  Nearest nearest(space, space.Quantiles(settings), campaign.work);
  for (const Matrix* runs : {&campaign.settings, &campaign.pending, &campaign.infeasible}) {
    if (runs->rows() > 0) nearest.Add(space.Quantiles(*runs));
  }
  const Matrix distances = space.SquaredDistances(nearest.points(), nearest.points()).cwiseSqrt();
  Vector gaps = nearest.squared_distance().cwiseSqrt().cwiseMin(distances.maxCoeff());

  // Gains only fall, so one that is still the greatest when brought up to date is the greatest of all.
  std::priority_queue<std::pair<double, Index>> gains;
  for (Index i = 0; i < settings.rows(); ++i) gains.emplace(kInfinity, i);
  Indices picks;
  while (std::ssize(picks) < count) {
    const Index i = gains.top().second;
    gains.pop();
    const double gain = (gaps - distances.col(i)).cwiseMax(0).sum();
    if (gain < gains.top().first) {
      gains.emplace(gain, i);
      continue;
    }
    campaign.work.Check();
    picks.push_back(i);
    gaps = gaps.cwiseMin(distances.col(i));
  }
  return Rows(settings, picks);
}

// The design's next points in the unit cube. A Sobol sequence adds spares, for those that turn out to be repeats.
Matrix UnitDesign(const Campaign& campaign, Index count) {
  const v1::Opening& opening = campaign.strategy.opening();
  const Index dimension = campaign.space.dimension();
  const Index issued = campaign.opening_issued;
  Rng whole_design(campaign.spec.seed(), 0, "opening design");
  if (opening.method() == v1::Opening::SOBOL) return Sobol(2 * count + 32, dimension, whole_design.Bits(), issued);
  if (issued + count <= opening.size()) {
    return LatinHypercube(opening.size(), dimension, whole_design).middleRows(issued, count);
  }
  Rng rng = campaign.Stream("hypercube");
  return LatinHypercube(count, dimension, rng);
}

// For each target in turn, the nearest of `rows` that is still free.
Matrix Matched(const Space& space, const Matrix& targets, const Matrix& rows) {
  Matrix squared = space.SquaredDistances(space.Quantiles(rows), space.Quantiles(targets));
  Indices picks(std::min(targets.rows(), rows.rows()));
  for (Index j = 0; j < std::ssize(picks); ++j) {
    squared.col(j).minCoeff(&picks[j]);
    squared.row(picks[j]).setConstant(kInfinity);
  }
  return Rows(rows, picks);
}

}  // namespace

Matrix OpeningSettings(const Campaign& campaign, const Untried& untried, const Feasibility& feasibility, Index count) {
  const v1::Opening::Method method = campaign.strategy.opening().method();
  const Space& space = untried.space();
  Rng rng = campaign.Stream("opening");
  const auto draw = [&](Index size) { return feasibility.Keep(untried.Draw(size, rng), count); };
  if (method == v1::Opening::RANDOM) return Head(draw(feasibility.learned() ? 4 * count + 32 : count), count);
  // A fixed design knows nothing of imported results, and medoids fill the gaps between them.
  const bool imported = campaign.settings.rows() > campaign.opening_issued;
  if (method == v1::Opening::MEDOIDS || imported) return Medoids(campaign, draw(kMedoidDraws + 2 * count), count);

  Matrix design = space.Place(UnitDesign(campaign, count), rng);
  if (untried.pooled()) design = Matched(space, Head(design, count), draw(kMatchedPoolRows));
  design = Head(feasibility.Keep(untried.Keep(design), count), count);
  if (design.rows() == count) return design;
  return Head(untried.Keep(Stack(design, draw(2 * count))), count);
}

}  // namespace sonde
