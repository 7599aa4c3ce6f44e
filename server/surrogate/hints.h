// Cheap guesses at where peaks and fronts lie, from which tuning can find them.
#pragma once

#include "surrogate/kernel.h"

namespace sonde {

// A few alternatives, for at least two results. They do not depend on the sign of `y`.
std::vector<Hints> FindHints(const Matrix& x, const Vector& y, const Inputs& inputs);

}  // namespace sonde
