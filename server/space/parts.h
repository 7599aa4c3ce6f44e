// What a Space holds.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "space/axis.h"
#include "space/region.h"
#include "space/samples.h"
#include "space/space.h"

namespace sonde {

// The spaces that Fix makes share whatever is large.
struct Space::Parts {
  struct Names {
    std::vector<v1::Parameter> parameters;
    absl::flat_hash_map<std::string, Index> columns;
    std::vector<absl::flat_hash_map<std::string, int>> labels;
    std::vector<int> label_counts;
  };
  std::shared_ptr<const Names> names;
  std::vector<Axis> axes;
  std::vector<LinearRule> rules;
  std::shared_ptr<const Region> region;  // null without rules
  std::shared_ptr<const RawSamples> samples;
  std::shared_ptr<const Matrix> pool = std::make_shared<const Matrix>();
  std::vector<std::string> warnings;

  // Settings that keep the bounds and steps, but perhaps not the rules.
  Matrix InBox(Matrix unit, Tails tails) const;
  Matrix InRegion(const Matrix& unit, Tails tails, Rng& rng) const;
  // The rows of `settings` that break a rule.
  Indices Breaking(const Matrix& settings) const;
  // The rows of `settings` that keep the bounds, steps and rules.
  Indices Runnable(const Matrix& settings) const;
  // Sets `region` from the axes and rules. Returns why it is empty, if it is.
  std::string FindRegion();
};

}  // namespace sonde
