// Checks that the parts of a spec share.
#pragma once

#include <cstdint>
#include <string>

#include "base/errors.h"

namespace sonde {

// The greatest size of a number in a spec. Sums of products of two such numbers stay finite.
inline constexpr double kLargest = 1e150;

// The shortest text that reads back as `value`.
std::string ShortestText(double value);

// Refuses a list that is longer than a stated limit.
absl::Status CheckLimit(const std::string& field, std::int64_t count, std::int64_t limit, const std::string& things);

// Each adds a violation if its rule is broken, and returns whether it holds.
bool CheckName(const std::string& field, const std::string& name, Violations& violations);
bool CheckNumber(const std::string& field, double value, Violations& violations);
// For what is divided by, such as a bound or a coefficient: it is also 0, or of a size that can be inverted.
bool CheckDivisor(const std::string& field, double value, Violations& violations);
bool CheckPositive(const std::string& field, double value, Violations& violations);
bool CheckPresent(const std::string& field, bool present, Violations& violations);
bool CheckOrder(const std::string& field, double min, double max, Violations& violations);

}  // namespace sonde
