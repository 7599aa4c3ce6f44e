// Cheap guesses at where peaks and fronts lie, from which tuning can find them.
#pragma once

#include "surrogate/kernel.h"

namespace sonde {

// Leave-one-out errors of centred values under an untuned, fairly rough process, and their relative spreads.
struct Pilot {
  Vector residual;
  Vector stddev;
};
Pilot PilotResiduals(const Matrix& x, const Vector& y, const Inputs& inputs);

// A few alternatives, for at least two results. They do not depend on the sign of `y`.
std::vector<Hints> FindHints(const Matrix& x, const Vector& y, const Inputs& inputs);

}  // namespace sonde
