// Tunes an ensemble's models, spending most on those that might earn weight.
#pragma once

#include "surrogate/gaussian_member.h"

namespace sonde {

// A model this many nats behind the best can earn no weight before the next tune.
inline constexpr double kContention = 25;
// Beyond this, tunes are too far apart to catch slips.
inline constexpr Index kMostRowsWithSlips = 1000;

// One model's tuned state.
struct Runner {
  std::shared_ptr<const Model> model;
  Vector theta;  // empty before its first tune
  Indices slips;
  double complexity = 0;
  double evidence = -kInfinity;  // comparable only within one race

  // What its log evidence has beyond the likelihood.
  double Credit() const;
  std::shared_ptr<const GaussianMember> Condition(const Data& data, const Work& work) const;
};

// Tunes `runners`, which come and go best first, on standardised results that are not all the same. The first
// `leaders` get most care. The others take turns, by `round`, at a fresh start on a sample of the results.
void Race(std::vector<Runner>& runners, Index leaders, const Inputs& inputs, const Data& data, std::uint64_t seed,
          Index round, const Work& work);

}  // namespace sonde
