#include "space/levels.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"

namespace sonde {
namespace {

// digits × 10^exponent
struct Decimal {
  std::int64_t digits;
  int exponent;

  std::int64_t DigitsAt(int lower_exponent) const {
    std::int64_t scaled = digits;
    for (int e = lower_exponent; e < exponent; ++e) scaled *= 10;
    return scaled;
  }
};

// The number as its user wrote it: the shortest decimal that reads back as `value`.
Decimal AsWritten(double value) {
  std::array<char, 32> buffer{};
  std::string text(buffer.data(),
                   std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  const std::size_t point = text.find('.');
  const int decimals = point == std::string::npos ? 0 : text.find('e') - point - 1;
  std::erase(text, '.');
  return {std::stoll(text), std::stoi(text.substr(text.find('e') + 1)) - decimals};
}

}  // namespace

Levels::Levels(double min, double max, double step) : first_(min), step_(step) {
  const double largest = std::max({std::abs(min), std::abs(max), step});
  slack_ = std::min(0.25, 1e-12 + 1e-15 * largest / step);
  size_ = static_cast<Index>(Position(max) + slack_) + 1;

  const Decimal stride = AsWritten(step);
  const Decimal start = min == 0 ? Decimal{0, stride.exponent} : AsWritten(min);
  exponent_ = std::min(start.exponent, stride.exponent);
  const double most_digits = 3 * largest * std::pow(10.0, -exponent_);
  if (most_digits < 0x1p62) {
    first_digits_ = start.DigitsAt(exponent_);
    step_digits_ = stride.DigitsAt(exponent_);
    if (most_digits < 0x1p53 && std::abs(exponent_) <= 22) exact_power_ = std::pow(10.0, std::abs(exponent_));
  }
  // A step such as a third cannot be written exactly, and is still meant to reach `max`.
  last_ = size_ > 1 && Position(max) <= size_ - 1 + slack_ ? max : Stepped(size_ - 1);
}

Levels::Levels(std::vector<double> values)
    : size_(std::ssize(values)), first_(values.front()), last_(values.back()), listed_(std::move(values)) {}

double Levels::operator[](Index k) const {
  if (!listed_.empty()) return listed_[k];
  return k == size_ - 1 ? last_ : Stepped(k);
}

double Levels::Stepped(Index k) const {
  if (step_digits_ == 0) return first_ + k * step_;
  const std::int64_t digits = first_digits_ + k * step_digits_;
  // One operation on exact operands rounds correctly.
  if (exact_power_ > 0) return exponent_ < 0 ? digits / exact_power_ : digits * exact_power_;
  const std::string text = absl::StrCat(digits, "e", exponent_);
  double level = 0;
  std::from_chars(text.data(), text.data() + text.size(), level);
  return level;
}

double Levels::Position(double value) const {
  if (listed_.empty()) return (value - first_) / step_;
  if (size_ == 1) return (value - first_) / (first_ == 0 ? 1 : std::abs(first_));
  const auto above = std::upper_bound(listed_.begin() + 1, listed_.end() - 1, value);
  return (above - listed_.begin() - 1) + (value - above[-1]) / (above[0] - above[-1]);
}

}  // namespace sonde
