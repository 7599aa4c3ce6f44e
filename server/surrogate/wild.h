// Screens out values so extreme that a model which took them in would lose all the others.
#pragma once

#include "numeric/matrix.h"

namespace sonde {

// The rows at which `y` has a value that is not wild.
//
// Suspects are a few values that a wide gap parts from all others, by distance from the median. They are taken for a
// discovery, and kept, if a neighbouring result confirms one or if the others show nothing but a baseline. Only a value
// that no measurement could have overrules that.
Indices TameRows(const Matrix& x, const Eigen::Ref<const Vector>& y);

}  // namespace sonde
