#include "strategy/search.h"

#include <algorithm>
#include <cmath>

#include "strategy/nearest.h"

namespace sonde {
namespace {

constexpr double kFirstRadius = 0.2;
constexpr Index kPeaks = 4;
constexpr double kMovedParameters = 4;

// Annealing's constants are SciPy's.
constexpr double kVisiting = 2.62;
constexpr double kAcceptance = -5;
constexpr double kFirstTemperature = 5230;
constexpr double kJumpFactor = 5.157609;  // of the visiting distribution at kVisiting
constexpr Index kIterations = 1'000;
// Scoring is far cheaper in blocks, so this many moves start from the same point.
constexpr Index kMovesPerBlock = 64;

double Temperature(Index iteration) {
  return kFirstTemperature * (std::pow(2, kVisiting - 1) - 1) / (std::pow(iteration + 2, kVisiting - 1) - 1);
}

// A coordinate after a jump, wrapped into the unit interval.
double Jump(double from, double temperature, Rng& rng) {
  const double scale = kJumpFactor * std::pow(temperature, 1 / (3 - kVisiting)) * rng.Normal();
  const double jump = scale / std::pow(std::abs(rng.Normal()), (kVisiting - 1) / (3 - kVisiting));
  return std::abs(jump) < 1e8 ? from + jump - std::floor(from + jump) : rng.Uniform();
}

// Moves from an encoded point: of all coordinates and of a single one, in turn.
Matrix Jumps(const Space& space, const RowVector& from, Index count, double temperature, Rng& rng) {
  Matrix moves = from.replicate(count, 1);
  for (Index i = 0; i < count; ++i) {
    const Index only = i % 2 == 0 ? -1 : rng.Below(from.size());
    for (Index j = 0; j < from.size(); ++j) {
      if (only >= 0 && j != only) continue;
      const int labels = space.label_counts()[j];
      moves(i, j) = labels > 0 ? rng.Below(labels) : Jump(from[j], temperature, rng);
    }
  }
  return space.Decode(moves);
}

bool Accept(double fall, Index iteration, Rng& rng) {
  if (fall <= 0) return true;
  const double base = 1 - (1 - kAcceptance) * (iteration + 1) * fall / Temperature(iteration);
  return base > 0 && rng.Uniform() < std::pow(base, 1 / (1 - kAcceptance));
}

}  // namespace

void Search::Try(const Matrix& settings) {
  const Matrix fresh = step_.feasibility.Keep(untried_.Keep(settings), settings_.rows() == 0 ? 1 : 0);
  if (fresh.rows() == 0) return;
  score_.Start(fresh);
  values_ = Stack(values_, score_.Values());
  settings_ = Stack(settings_, fresh);
}

Matrix Search::Best(Index count) const { return Rows(settings_, Greatest(values_, count)); }

Matrix Search::Peaks(double radius) const {
  const Matrix best = Best(32 * kPeaks);
  Nearest nearest(untried_.space(), untried_.space().Quantiles(best), step_.campaign.work);
  Indices peaks;
  for (Index i = 0; i < best.rows() && std::ssize(peaks) < kPeaks; ++i) {
    if (nearest.squared_distance()[i] < radius * radius) continue;
    peaks.push_back(i);
    nearest.Add(nearest.points().row(i));
  }
  return Rows(best, peaks);
}

void Search::Climb(int rounds, Index cloud, double last_radius) {
  const Space& space = untried_.space();
  for (int round = 0; round < rounds && settings_.rows() > 0; ++round) {
    const double radius = kFirstRadius * std::pow(last_radius / kFirstRadius, round / std::max(rounds - 1.0, 1.0));
    Try(space.Snap(Scatter(space, Peaks(kFirstRadius), cloud, radius, rng_), rng_));
  }
}

void Search::Anneal(Index evaluations) {
  constexpr int kPolishRounds = 10;
  if (settings_.rows() == 0) return;
  const Space& space = untried_.space();
  const Index cloud = std::min(kMovesPerBlock, evaluations / (4 * kPolishRounds));
  const Index moves = evaluations - settings_.rows() - kPolishRounds * cloud;
  // What was tried before is the pilot sample, whose spread frees the acceptance rule of units.
  const Indices order = Greatest(values_, values_.size());
  const double spread = values_[order[0]] - values_[order[order.size() / 2]];
  Index current = order[0];
  for (Index move = 0; move < moves; move += kMovesPerBlock) {
    const Index iteration = move * kIterations / moves;
    const Index first = settings_.rows();
    const RowVector from = space.Encode(settings_.row(current));
    Try(space.Snap(Jumps(space, from, std::min(kMovesPerBlock, moves - move), Temperature(iteration), rng_), rng_));
    for (Index i = first; i < settings_.rows(); ++i) {
      if (Accept((values_[current] - values_[i]) / spread, iteration, rng_)) current = i;
    }
  }
  if (cloud > 0) Climb(kPolishRounds, cloud, 1e-4);
}

Matrix Scatter(const Space& space, const Matrix& centres, Index count, double radius, Rng& rng) {
  const Matrix from = space.Encode(centres);
  const Index dimension = from.cols();
  Matrix moved(count, dimension);
  for (Index i = 0; i < count; ++i) {
    moved.row(i) = from.row(i % from.rows());
    for (Index j = 0; j < dimension; ++j) {
      if (rng.Uniform() * dimension > kMovedParameters) continue;
      if (const int labels = space.label_counts()[j]; labels == 0) {
        moved(i, j) += radius * rng.Normal();
      } else if (rng.Uniform() < 0.25) {
        moved(i, j) = rng.Below(labels);
      }
    }
  }
  return space.Decode(moved);
}

}  // namespace sonde
