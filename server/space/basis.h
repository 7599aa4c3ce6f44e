// Directions in which a setting can move without leaving a thin region.
//
// Each rule's sum is one more variable, numbered after the parameters, so that the region is a box cut by a subspace.
// As in the simplex method, a basis makes some variables follow from the rest. Moving one of the rest is a direction.
// Narrow variables are never made to follow, so an equality's sum stays put and a thin slab is crossed on its own.
#pragma once

#include <vector>

#include "numeric/random.h"
#include "space/system.h"

namespace sonde {

struct Direction {
  // How fast each variable changes. Parameters come before sums.
  std::vector<LinearTerm> rates;
  // The parameters whose next value may be chosen, with the others following: the most coarsely stepped ones.
  std::vector<LinearTerm> drivers;
  // If above 0, only multiples of this distance put all the parameters on their steps.
  double stride = 0;
};

struct Basis {
  std::vector<Direction> directions;
  // Each continuous parameter that follows, as a sum over the variables that do not.
  std::vector<std::pair<Index, std::vector<LinearTerm>>> followers;
};

// Several different bases. `reach` is how far each variable ranges within the region, and 0 if it cannot move.
// In the last, continuous parameters follow stepped ones wherever they can.
std::vector<Basis> ChooseBases(const RuleSystem& system, const Box& box, const Vector& reach, Rng& rng);

}  // namespace sonde
