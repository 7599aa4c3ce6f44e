// Bounded local minimisation.
#pragma once

#include "absl/functional/function_ref.h"
#include "numeric/matrix.h"

namespace sonde {

struct Minimum {
  Vector x;
  double value = kInfinity;
};

// Returns the value at `x` and writes the gradient. It may return infinity where it is undefined, and may throw.
using Objective = absl::FunctionRef<double(const Vector& x, Vector& gradient)>;

// Runs L-BFGS from `start` within the bounds, until a step gains less than `tolerance` or `max_evaluations` are
// spent. Returns the best point seen, however the search ended.
Minimum Minimize(Objective objective, const Vector& start, const Vector& lower, const Vector& upper,
                 int max_evaluations, double tolerance);

}  // namespace sonde
