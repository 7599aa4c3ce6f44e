// Terms that depend on the distance between two points, after each input is scaled by its own length.
#pragma once

#include <optional>

#include "surrogate/kernel.h"

namespace sonde {

// A hyperparameter that is the sum of one shared by several terms and, optionally, a term's own deviation from it.
struct Shared {
  Index common = 0;
  double spread = 0;  // the deviation's prior; 0 for none
};

struct RadialOptions {
  // Structure that distance along the axes cannot express.
  enum class Extra {
    kNone,
    kOblique,  // one more coordinate, along a tuned direction: ridges across the axes
    kFront,    // one more coordinate, which steps across a tuned, gently curved surface
    kWindow,   // the term fades away from a tuned centre: a local peak
  };

  Radial::Profile profile = Radial::Profile::kMatern52;
  Shared log_variance;
  Shared log_length;  // each input deviates on its own
  Extra extra = Extra::kNone;
  std::optional<Index> only_input;
};

std::unique_ptr<const KernelTerm> RadialTerm(const RadialOptions& options, const Inputs& inputs, Priors& priors);

}  // namespace sonde
