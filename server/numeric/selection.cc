#include "numeric/selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sonde {

Indices Greatest(const Vector& values, Index count) {
  Indices order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](Index i) { return std::pair(std::isnan(values[i]) ? kInfinity : -values[i], i); };
  const auto end = order.begin() + std::min(count, values.size());
  std::partial_sort(order.begin(), end, order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  order.erase(end, order.end());
  return order;
}

Indices Thinned(Index size, Index limit) {
  Index stride = 1;
  while (size > stride * limit) stride *= 2;
  Indices kept;
  for (Index i = 0; i < size; i += stride) kept.push_back(i);
  return kept;
}

Indices Spaced(Index size, Index limit) {
  Indices picked(std::min(size, limit));
  for (Index i = 0; i < std::ssize(picked); ++i) picked[i] = (i + 1) * size / std::ssize(picked) - 1;
  return picked;
}

Indices Midpoints(Index size, Index limit) {
  Indices picked(std::min(size, limit));
  for (Index i = 0; i < std::ssize(picked); ++i) picked[i] = (2 * i + 1) * size / (2 * std::ssize(picked));
  return picked;
}

}  // namespace sonde
