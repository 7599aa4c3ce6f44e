// Models that compete to explain one block of results, weighted by their evidence.
#pragma once

#include <memory>
#include <vector>

#include "surrogate/posterior.h"
#include "surrogate/race.h"

namespace sonde {

// Immutable. A single Gaussian process is an ensemble of one. All data are standardised and have no gaps.
class Ensemble {
 public:
  // Tunes `models` on `data`, from the members of `checkpoint` if it has any, and replaces those.
  static Ensemble Tune(const Models& models, const Inputs& inputs, const Data& data, std::uint64_t seed,
                       v1::Checkpoint::Block& checkpoint, const Work& work);
  // What Tune returned, given the same data and what it left in `checkpoint`.
  static Ensemble Restore(const Models& models, const Data& data, const v1::Checkpoint::Block& checkpoint,
                          const Work& work);

  Ensemble Extend(const Data& more, const Work& work) const;

  // Whether the results since the tune were so far from the predictions that it is out of date.
  bool surprised() const;
  // The members that have weight, heaviest first.
  std::vector<Block::Part> Parts() const;
  std::size_t bytes() const;
  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    std::string name;
    std::shared_ptr<const GaussianMember> member;
    Indices slips;
    double credit = 0;  // what its evidence has beyond the likelihood
    double misfit = 0;  // at the tune
  };

  std::vector<Entry> entries_;
  Matrix y_;
  Index tuned_rows_ = 0;
};

}  // namespace sonde
