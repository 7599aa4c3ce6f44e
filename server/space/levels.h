// The separate values that a stepped, whole or listed parameter takes.
#pragma once

#include <cstdint>
#include <vector>

#include "numeric/matrix.h"

namespace sonde {

class Levels {
 public:
  // No levels: the parameter is continuous.
  Levels() = default;
  // From `min` to at most `max`. Each level is the double nearest its decimal, and none is stored.
  Levels(double min, double max, double step);
  // `values` must ascend.
  explicit Levels(std::vector<double> values);

  Index size() const { return size_; }
  // 0 for a list.
  double step() const { return step_; }
  double operator[](Index k) const;
  // The index of `value`, with a fraction between levels, and continued past both ends.
  double Position(double value) const;
  // The greatest error that rounding puts into a Position.
  double slack() const { return slack_; }

 private:
  double Stepped(Index k) const;

  Index size_ = 0;
  double first_ = 0;
  double last_ = 0;
  double step_ = 0;
  double slack_ = 1e-12;
  std::vector<double> listed_;
  // Level k is (first_digits_ + k × step_digits_) × 10^exponent_, unless step_digits_ is 0.
  std::int64_t first_digits_ = 0;
  std::int64_t step_digits_ = 0;
  int exponent_ = 0;
  double exact_power_ = 0;  // 10^|exponent_|, if it and all the digits are exact as doubles
};

}  // namespace sonde
