// Linear programs over a system's rules, and the search for one setting that keeps them.
#pragma once

#include <memory>
#include <optional>

#include "numeric/random.h"
#include "space/system.h"

class ClpSimplex;

namespace sonde {

// The rules without the steps, solved by COIN-OR CLP. Each solution starts from the last. Not thread-safe.
class Relaxation {
 public:
  // Numbers are scaled to `frame`, which must hold every box that is asked about.
  Relaxation(const RuleSystem& system, Box frame);
  ~Relaxation();

  // A vertex that minimises the sum of `costs` times each value's share of the frame, or nothing if there is none.
  // It keeps the rules to about 1e-9 of their range.
  std::optional<Vector> Minimise(const Vector& costs, const Box& box);

 private:
  Box frame_;
  std::unique_ptr<ClpSimplex> simplex_;
};

// How far apart a Relaxation's answers may be where the rules leave only one, given each value's range and size.
Vector SpreadOfAPoint(const Vector& ranges, const Vector& values);

struct SearchResult {
  std::optional<Vector> setting;
  bool gave_up = false;  // without a setting, and without proof that there is none
};

// Branch and bound on the gaps between allowed values, with a fixed bound on its work. With `rng`, it finds different
// settings from call to call.
SearchResult FindSetting(const RuleSystem& system, Rng* rng = nullptr);

}  // namespace sonde
