// Searches for a score's peaks.
#pragma once

#include "strategy/score.h"
#include "strategy/untried.h"

namespace sonde {

// Scores settings in blocks, and remembers them all. Its arguments must outlive it.
class Search {
 public:
  Search(const Step& step, const Untried& untried, Score& score, Rng& rng)
      : step_(step), untried_(untried), score_(score), rng_(rng) {}

  // Scores those of some runnable settings that are untried and likely to be feasible.
  void Try(const Matrix& settings);
  // Tries ever smaller clouds about the best settings, down to `last_radius` in encoded units.
  void Climb(int rounds, Index cloud, double last_radius);
  // Generalised simulated annealing (Tsallis and Stariolo 1996), then a climb, within about `evaluations` in all.
  void Anneal(Index evaluations);

  const Matrix& settings() const { return settings_; }
  // The `count` best settings so far, best first.
  Matrix Best(Index count) const;

 private:
  // The best settings that lie at least `radius` from each other.
  Matrix Peaks(double radius) const;

  const Step& step_;
  const Untried& untried_;
  Score& score_;
  Rng& rng_;
  Matrix settings_;
  Vector values_;
};

// `count` settings, not yet runnable, each of which moves a few parameters of one of `centres` by about `radius`.
Matrix Scatter(const Space& space, const Matrix& centres, Index count, double radius, Rng& rng);

}  // namespace sonde
