// Where experiments are likely to run, as learned from those that could not.
#pragma once

#include <memory>

#include "analysis/campaign.h"

namespace sonde {

// A Gaussian process on +1 for each trial that ran and -1 for each infeasible one. It is free while none is infeasible.
class Feasibility {
 public:
  explicit Feasibility(const Campaign& campaign);

  // Whether there is anything to avoid.
  bool learned() const { return failed_.rows() > 0; }
  // The rows of `settings` that are likely to run, in order. If they are fewer than `least`, the likeliest `least`.
  Matrix Keep(const Matrix& settings, Index least) const;

 private:
  // Above 0 where a setting is likelier to run than not, in about standard deviations of its label.
  Vector Margins(const Matrix& settings) const;

  const Campaign& campaign_;
  std::shared_ptr<const Posterior> model_;  // null until something has run
  Matrix failed_;                           // quantiles
  Matrix ran_;
  double least_margin_ = 0;
};

// One more Gaussian process beside the campaign's surrogate. The defaults of `options` need not be filled in.
std::shared_ptr<const Posterior> FitProcess(const Campaign& campaign, const std::string& name,
                                            const v1::Surrogate::GaussianProcess& options,
                                            std::shared_ptr<const Data> data);

}  // namespace sonde
