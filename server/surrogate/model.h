// One hypothesis about a response: a kernel, a noise, and perhaps a bent response scale.
#pragma once

#include <string>
#include <vector>

#include "sonde/v1/surrogate.pb.h"
#include "surrogate/kernel.h"

namespace sonde {

struct Model {
  std::string name;
  Inputs inputs;
  Priors priors;
  std::shared_ptr<const Kernel> kernel;
  Index log_noise = -1;     // a position in theta
  Index bend = -1;          // likewise; if set, the process models a Bend of the response: products become sums
  bool even_noise = false;  // the noise is even on the measured scale, not on the bent one
  bool robust = false;      // it may set a few results aside as slips
  bool local = false;       // it looks for a peak or a front, so each new result may move it
  bool use_priors = true;
};

using Models = std::vector<std::shared_ptr<const Model>>;

// The members of a `gaussian_process` or `ensemble` surrogate. Only a single output can be bent or have slips.
Models ModelsFor(const v1::Surrogate& options, const Inputs& inputs, Index outputs);

}  // namespace sonde
