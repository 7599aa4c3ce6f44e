#include "space/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "base/limits.h"

namespace sonde {

std::string ShortestText(double value) { return fmt::format("{}", value); }

absl::Status CheckLimit(const std::string& field, std::int64_t count, std::int64_t limit, const std::string& things) {
  if (count <= limit) return absl::OkStatus();
  Violations violations;
  violations.Add(field, fmt::format("{} {} are more than the limit of {}", count, things, limit));
  return violations.ToStatus("LIMIT_EXCEEDED");
}

bool CheckName(const std::string& field, const std::string& name, Violations& violations) {
  if (name.empty()) {
    violations.Add(field, "must not be empty");
  } else if (std::ssize(name) > limits::kNameBytes) {
    violations.Add(field, fmt::format("{} is longer than the limit of {} bytes", Quote(name), limits::kNameBytes));
  } else if (std::ranges::any_of(name, absl::ascii_iscntrl)) {
    violations.Add(field, Quote(name) + " must not contain control characters");
  } else {
    return true;
  }
  return false;
}

bool CheckNumber(const std::string& field, double value, Violations& violations) {
  if (std::abs(value) <= kLargest) return true;
  violations.Add(field, fmt::format("{} must be a finite number of size at most {}", value, kLargest));
  return false;
}

bool CheckDivisor(const std::string& field, double value, Violations& violations) {
  if (!CheckNumber(field, value, violations)) return false;
  if (value == 0 || std::abs(value) >= 1 / kLargest) return true;
  violations.Add(field, fmt::format("{} must be 0, or of size at least {}", value, 1 / kLargest));
  return false;
}

bool CheckPositive(const std::string& field, double value, Violations& violations) {
  if (!CheckNumber(field, value, violations)) return false;
  if (value >= 1 / kLargest) return true;
  violations.Add(field, fmt::format("{} must be above {}", value, value > 0 ? 1 / kLargest : 0));
  return false;
}

bool CheckPresent(const std::string& field, bool present, Violations& violations) {
  if (!present) violations.Add(field, "is required");
  return present;
}

bool CheckOrder(const std::string& field, double min, double max, Violations& violations) {
  if (min > max) violations.Add(field, fmt::format("min {} is above max {}", min, max));
  return min <= max;
}

}  // namespace sonde
