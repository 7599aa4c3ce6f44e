// The parameters that rules tie together, and what interval arithmetic can tell about them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "numeric/matrix.h"
#include "space/axis.h"
#include "space/rule.h"

namespace sonde {

// A range for each parameter, whose ends are allowed values.
struct Box {
  Vector low;
  Vector high;
};

// The rules' columns index `axes`.
struct RuleSystem {
  std::vector<Axis> axes;
  std::vector<LinearRule> rules;

  Index size() const { return std::ssize(axes); }
  // The number of coefficients, to which the cost of most things is proportional.
  Index terms() const;
  Box Bounds() const;
  bool Holds(const Vector& point) const;

  // Shrinks `box` by each rule in turn, and loses no setting that keeps them all. False if none is left.
  bool Tighten(Box& box) const;
  // Why no setting in `box` can keep `rule`, if the rule's range or its steps show that. Otherwise empty.
  std::string Obstacle(const LinearRule& rule, const Box& box) const;
};

// The least and greatest sum of a rule in a box, and how far rounding can move each.
struct SumRange {
  SumRange(const LinearRule& rule, const Box& box);

  double least = 0;
  double most = 0;
  double least_noise = 0;
  double most_noise = 0;
};

}  // namespace sonde
