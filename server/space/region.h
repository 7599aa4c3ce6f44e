// The settings that keep a space's linear rules, as well as its bounds and steps.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "numeric/random.h"
#include "space/system.h"
#include "space/walk.h"

namespace sonde {

// It reads and writes only the columns that the rules name. Thread-safe, and what it caches changes no result.
class Region {
 public:
  Region(const std::vector<Axis>& axes, std::vector<LinearRule> rules);

  // Why no setting keeps the rules, naming those that conflict. If it is not empty, nothing else may be called.
  const std::string& conflict() const { return conflict_; }
  const Indices& columns() const { return columns_; }

  // Replaces these `rows` of `settings` with draws from the region, which the same rows of `unit` steer.
  void Redraw(const Indices& rows, const Matrix& unit, Matrix& settings, Rng& rng) const;
  // Moves these `rows` of `settings` into the region, near where they were.
  void Repair(const Indices& rows, Matrix& settings, Rng& rng) const;
  // Every setting of columns(), unless there are more than `limit` or they are too hard to find.
  std::optional<Matrix> Enumerate(Index limit) const;

 private:
  const Walk& walk() const;
  Vector Gather(const Matrix& matrix, Index row) const;
  // Writes a state into a row, or the known setting if rounding has spoilt it.
  void Scatter(Vector& state, Matrix& settings, Index row) const;

  Indices columns_;
  RuleSystem system_;
  std::string conflict_;
  Vector known_;  // one runnable setting

  mutable std::once_flag walk_once_;
  mutable std::unique_ptr<const Walk> walk_;
  mutable std::mutex listing_mutex_;
  mutable std::optional<Matrix> listed_;
  mutable Index listing_limit_ = -1;  // the least limit that yields `listed_`, or the greatest known to yield nothing
};

}  // namespace sonde
