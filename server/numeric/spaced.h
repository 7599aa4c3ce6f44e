// Thinning long lists without randomness.
#pragma once

#include <algorithm>

#include "numeric/matrix.h"

namespace sonde {

// At most `most` numbers of [0, size), ascending and evenly spread, and always the last.
inline Indices Spaced(Index size, Index most) {
  Indices picked(std::min(size, most));
  for (Index i = 0; i < std::ssize(picked); ++i) picked[i] = (i + 1) * size / std::ssize(picked) - 1;
  return picked;
}

}  // namespace sonde
