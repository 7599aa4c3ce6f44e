// How far the posterior mean may be from the truth, over the whole space and without noise. The margins here are
// judged against true errors by tests/bench/stopping.py.
#pragma once

#include <vector>

#include "numeric/matrix.h"

namespace sonde {

// One response's results, oldest first.
struct Record {
  Vector settings;  // a number for each that only its replicates share
  Vector measured;
  Vector error_bars;         // or kAbsent
  Vector left_out;           // each one's prediction from the others
  Vector left_out_variance;  // with noise
  Vector foreseen;           // its prediction when it was suggested, or kAbsent
};

// What the model says of itself.
struct Claim {
  double variance = 0;  // the posterior's, averaged over the inputs
  double noise = 0;     // a variance too
  // False if detail that the model cannot see would pass for noise.
  bool resolves_detail = false;
};

struct ErrorBound {
  double value = 0;          // of the root-mean-square error
  double doubted_noise = 0;  // the standard deviation within it that replicates could show to be only noise
};

// The noise variance that needs no model: that between replicates, or else that of the error bars.
double ProvenNoise(const Record& record);

// Leave-one-out errors flatter a model that was tuned on the same results, so this rests on predictions that were
// made beforehand, where there are any.
ErrorBound BoundMapError(const Record& record, const Claim& claim);

// Whether the results vary in every direction that the inputs do, by at least a third as much, and have the labels of
// all but a twentieth of the draws. Both are quantiles.
bool SpansInputs(Matrix results, Matrix draws, const std::vector<int>& label_counts);

// With fewer distinct settings than this, no bound is believed: a feature between them would leave no trace.
inline Index ResultsNeededToStop(Index parameters) { return 20 + 2 * parameters; }

}  // namespace sonde
