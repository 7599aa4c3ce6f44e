// Models that compete to explain one block of results, weighted by their evidence.
#pragma once

#include <memory>
#include <vector>

#include "surrogate/gaussian_member.h"
#include "surrogate/posterior.h"

namespace sonde {

// Immutable. A single Gaussian process is an ensemble of one. All data are standardised and have no gaps.
class Ensemble {
 public:
  using Models = std::vector<std::shared_ptr<const Model>>;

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
  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    std::string name;
    std::shared_ptr<const GaussianMember> member;
    double standing = 0;  // at the tune, as are the next two
    double log_likelihood = 0;
    double misfit = 0;
  };

  void Admit(const v1::Checkpoint::Member& state, std::shared_ptr<const GaussianMember> member);

  std::vector<Entry> entries_;
  Index tuned_rows_ = 0;
  Index rows_ = 0;
};

}  // namespace sonde
