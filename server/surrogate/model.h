// One hypothesis about a response: a kernel, a noise, and perhaps a bent response scale.
#pragma once

#include <string>
#include <vector>

#include "sonde/v1/surrogate.pb.h"
#include "surrogate/kernel.h"

namespace sonde {

struct Model {
  std::string name;
  Priors priors;
  std::shared_ptr<const Kernel> kernel;
  Index log_noise = -1;  // positions in theta
  Index bend = -1;       // the process models a Bend of the response, which turns products into sums
  Index evenness = -1;   // from 0 to 1: whether noise is even on the bent scale or on the measured one
  bool robust = false;   // it may set a few results aside as slips
  bool use_priors = true;
};

// The members of a `gaussian_process` or `ensemble` surrogate. Only a single output can be bent or have slips.
std::vector<std::shared_ptr<const Model>> ModelsFor(const v1::Surrogate& options, const Inputs& inputs, Index outputs);

}  // namespace sonde
