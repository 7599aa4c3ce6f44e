// Choosing a few of many rows.
#pragma once

#include "numeric/matrix.h"

namespace sonde {

// The positions of the `count` greatest values, greatest first, with ties in order. NaN comes last.
Indices Greatest(const Vector& values, Index count);

// Each of these returns at most `limit` of the numbers below `size`, ascending and evenly spaced.

// Until it is full, a larger size only extends the list.
Indices Thinned(Index size, Index limit);
// Always with the last.
Indices Spaced(Index size, Index limit);
// The middles of equal parts.
Indices Midpoints(Index size, Index limit);

}  // namespace sonde
