// How far the posterior mean is from the truth, over the whole space and without noise.
#pragma once

#include "numeric/matrix.h"

namespace sonde {

// One response's results, oldest first.
struct Record {
  Vector measured;
  Vector left_out;           // each one's prediction from the others
  Vector left_out_variance;  // with noise
  Vector foreseen;           // its prediction when it was suggested, or kAbsent
};

struct MapError {
  double estimate = 0;  // root mean square
  double bound = 0;
};

// `model_variance` is the posterior's, averaged over the inputs.
MapError EstimateMapError(const Record& record, double model_variance, double noise_variance);

// With fewer results than this, no bound is believed: a feature between them would leave no trace.
Index ResultsNeededToStop(Index parameters);

}  // namespace sonde
