// Moves from one runnable setting to another, however thin the region is.
#pragma once

#include <optional>
#include <vector>

#include "numeric/random.h"
#include "space/basis.h"
#include "space/system.h"

namespace sonde {

// A Metropolis-within-Gibbs chain on the input distribution, along the directions of several bases in turn. A state is
// the parameters and then the rules' sums. Immutable and thread-safe.
class Walk {
 public:
  // `setting` must be runnable.
  Walk(RuleSystem system, const Vector& setting);

  // A state well inside the region.
  const Vector& start() const { return start_; }
  Vector StateAt(const Vector& setting) const;

  // Moves once in each direction of the basis for this `turn`.
  void Sweep(Vector& state, Index turn, Rng& rng) const;
  // The same, with each parameter's quantile along its direction given by `unit`. So 0 and 1 lead to faces.
  void Sweep(Vector& state, Index turn, const Vector& unit, Rng& rng) const;
  // Sweeps until the state has forgotten where it was.
  void Forget(Vector& state, Rng& rng) const;
  // Moves towards a setting for as long as that pays.
  void Approach(Vector& state, const Vector& target, Rng& rng) const;
  // Gives a parameter that stepped ones determine, such as the solvent that makes up a total, the same value whatever
  // path led there. Otherwise one setting would come back as many that differ only in their last digits.
  void Finish(Vector& state) const;

 private:
  Vector Reach(const Vector& setting, Vector& centre) const;
  // The distances, back and forth, that `state` can go in `direction`.
  std::pair<double, double> Chord(const Vector& state, const Direction& direction) const;
  // The least and greatest allowed values that `driver` takes on that chord.
  std::pair<double, double> Ends(const Vector& state, const Direction& direction, const LinearTerm& driver) const;
  // The allowed value that `value` is, give or take the rounding of numbers of the given size.
  std::optional<double> Land(Index column, double value, double size) const;
  void Step(Vector& state, const Direction& direction, const LinearTerm& driver, double quantile, Rng& rng) const;
  // Goes `distance` if every parameter lands on an allowed value, `driven` exactly, and `accept` likes the odds.
  template <typename Accept>
  void Move(Vector& state, const Direction& direction, double distance, std::optional<LinearTerm> driven,
            Accept accept) const;
  // Removes the rounding errors that moves have gathered.
  void Settle(Vector& state, const Basis& basis) const;

  RuleSystem system_;
  Box limits_;    // for every variable
  Vector inset_;  // how far continuous moves stay inside each limit, so that a sum keeps it in any order of adding
  std::vector<Basis> bases_;
  bool has_levels_ = false;
  Vector start_;
};

}  // namespace sonde
