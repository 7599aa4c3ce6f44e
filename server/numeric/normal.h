// The standard normal distribution.
#pragma once

#include <cmath>
#include <numbers>

namespace sonde {

inline constexpr double kLogTwoPi = 1.8378770664093455;

inline double NormalDensity(double z) { return std::exp(-0.5 * (z * z + kLogTwoPi)); }
inline double NormalBelow(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

// The logarithm of the probability between two bounds, which stays finite far into either tail.
inline double LogNormalBetween(double lower, double upper) {
  if (lower > 0) return LogNormalBetween(-upper, -lower);
  if (upper < -30) return -0.5 * (upper * upper + kLogTwoPi) - std::log(-upper);
  return std::log(NormalBelow(upper) - NormalBelow(lower));
}

}  // namespace sonde
