// Linear constraints on settings.
#pragma once

#include <string>
#include <vector>

#include "numeric/matrix.h"

namespace sonde {

struct LinearTerm {
  Index column;
  double coefficient;
};

// min ≤ Σ coefficient × value ≤ max
struct LinearRule {
  // A sum of decimals is not exact in binary. It may miss a limit by this share of the size of its terms.
  static constexpr double kRounding = 1e-13;

  std::vector<LinearTerm> terms;  // in order of column, and none is 0
  double min = -kInfinity;
  double max = kInfinity;
  std::string text;  // as "a + 2 b <= 10", for messages

  template <typename Point>
  double Sum(const Point& point) const {
    double sum = 0;
    for (const auto& [column, coefficient] : terms) sum += coefficient * point[column];
    return sum;
  }

  template <typename Point>
  bool Holds(const Point& point) const {
    double sum = 0;
    double size = 0;
    for (const auto& [column, coefficient] : terms) {
      sum += coefficient * point[column];
      size += std::abs(coefficient * point[column]);
    }
    return sum >= min - kRounding * size && sum <= max + kRounding * size;
  }
};

}  // namespace sonde
