// How a parameter's spec becomes an Axis.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "sonde/v1/space.pb.h"
#include "space/axis.h"
#include "space/checks.h"

namespace sonde {
namespace {

// Whole numbers up to this size, and their differences, are exact as doubles and in JSON.
constexpr std::int64_t kLargestInteger = std::int64_t{1} << 52;

bool CheckInteger(const std::string& field, bool present, std::int64_t value, Violations& violations) {
  if (!CheckPresent(field, present, violations)) return false;
  if (value >= -kLargestInteger && value <= kLargestInteger) return true;
  violations.Add(field, fmt::format("{} must be of size at most {}", value, kLargestInteger));
  return false;
}

}  // namespace

std::optional<Axis> Axis::Create(const v1::Parameter& parameter, const std::string& field, Violations& violations) {
  if (parameter.kind_case() == v1::Parameter::KIND_NOT_SET) {
    violations.Add(field, Quote(parameter.name()) + " needs one of continuous, integer, discrete and categorical");
    return std::nullopt;
  }
  if (parameter.has_distribution() && !parameter.has_continuous()) {
    violations.Add(field + ".distribution", Quote(parameter.name()) + " must be continuous to have one");
    return std::nullopt;
  }
  Axis axis;
  const bool sound = parameter.has_continuous() ? axis.ReadContinuous(parameter, field, violations)
                     : parameter.has_integer()  ? axis.ReadInteger(parameter, field + ".integer", violations)
                     : parameter.has_discrete() ? axis.ReadDiscrete(parameter, field + ".discrete", violations)
                                                : axis.ReadCategorical(parameter, field + ".categorical", violations);
  if (!sound) return std::nullopt;
  axis.SetEncoding();
  return axis;
}

bool Axis::ReadContinuous(const v1::Parameter& parameter, const std::string& field, Violations& violations) {
  const v1::Parameter::Continuous& range = parameter.continuous();
  const std::string path = field + ".continuous";
  const bool uniform = !parameter.has_distribution() || parameter.distribution().has_uniform();
  const std::size_t before = violations.count();
  CheckPresent(path + ".min", range.has_min() || !(uniform || range.has_step() || range.or_zero()), violations);
  CheckPresent(path + ".max", range.has_max() || !uniform, violations);
  CheckDivisor(path + ".min", range.min(), violations);
  CheckDivisor(path + ".max", range.max(), violations);
  if (range.has_step()) CheckPositive(path + ".step", range.step(), violations);
  if (violations.count() > before) return false;
  if (range.has_min() && range.has_max() && !CheckOrder(path, range.min(), range.max(), violations)) return false;

  min_ = range.min();
  max_ = range.max();
  log_ = range.log();
  or_zero_ = range.or_zero();
  if (!uniform) {
    std::optional<InputDistribution> read = InputDistribution::Create(parameter, field + ".distribution", violations);
    if (!read) return false;
    min_ = read->min();
    max_ = read->max();
    if (log_ && read->lowest() < 0) min_ = std::min(min_, read->lowest());
    distribution_ = std::make_shared<const InputDistribution>(*std::move(read));
  }
  if (!CheckScale(path, violations)) return false;
  if (min_ == max_) {
    SetLevels(Levels({min_}));
  } else if (range.has_step()) {
    if (range.step() < 1e-14 * std::max(-min_, max_)) {
      violations.Add(path + ".step", fmt::format("{} is too fine for numbers from {} to {}", range.step(), min_, max_));
      return false;
    }
    SetLevels(Levels(min_, max_, range.step()));
  }
  return true;
}

bool Axis::ReadInteger(const v1::Parameter& parameter, const std::string& field, Violations& violations) {
  const v1::Parameter::Integer& range = parameter.integer();
  const std::size_t before = violations.count();
  CheckInteger(field + ".min", range.has_min(), range.min(), violations);
  CheckInteger(field + ".max", range.has_max(), range.max(), violations);
  if (range.has_step()) CheckPositive(field + ".step", range.step(), violations);
  if (violations.count() > before || !CheckOrder(field, range.min(), range.max(), violations)) return false;
  const std::int64_t step = range.has_step() ? range.step() : 1;
  log_ = range.log();
  or_zero_ = range.or_zero();
  SetLevels(Levels(range.min(), range.max() - (range.max() - range.min()) % step, step));
  return CheckScale(field, violations);
}

bool Axis::ReadDiscrete(const v1::Parameter& parameter, const std::string& field, Violations& violations) {
  std::vector<double> values(parameter.discrete().values().begin(), parameter.discrete().values().end());
  if (!CheckPresent(field + ".values", !values.empty(), violations)) return false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!CheckDivisor(fmt::format("{}.values[{}]", field, i), values[i], violations)) return false;
  }
  std::ranges::sort(values);
  if (const auto repeat = std::ranges::adjacent_find(values); repeat != values.end()) {
    violations.Add(field + ".values", fmt::format("{} is listed twice", *repeat));
    return false;
  }
  log_ = parameter.discrete().log();
  SetLevels(Levels(std::move(values)));
  return CheckScale(field, violations);
}

bool Axis::ReadCategorical(const v1::Parameter& parameter, const std::string& field, Violations& violations) {
  const auto& labels = parameter.categorical().labels();
  const std::size_t before = violations.count();
  CheckPresent(field + ".labels", !labels.empty(), violations);
  absl::flat_hash_set<std::string_view> seen;
  for (int i = 0; i < labels.size(); ++i) {
    const std::string path = fmt::format("{}.labels[{}]", field, i);
    if (CheckName(path, labels[i], violations) && !seen.insert(labels[i]).second) {
      violations.Add(path, Quote(labels[i]) + " is listed twice");
    }
  }
  if (violations.count() > before) return false;
  categorical_ = true;
  SetLevels(Levels(0, labels.size() - 1, 1));
  return true;
}

bool Axis::CheckScale(const std::string& field, Violations& violations) const {
  if (min_ > 0 || !(log_ || or_zero_)) return true;
  violations.Add(field, fmt::format("the least value, {}, must be above 0 for `{}`", min_, log_ ? "log" : "or_zero"));
  return false;
}

void Axis::SetLevels(Levels levels) {
  min_ = levels[0];
  max_ = levels[levels.size() - 1];
  levels_ = std::make_shared<const Levels>(std::move(levels));
}

void Axis::SetEncoding() {
  origin_ = log_ ? std::log(min_) : min_;
  width_ = (log_ ? std::log(max_) : max_) - origin_;
  if (width_ == 0) width_ = log_ || min_ == 0 ? 1 : std::abs(min_);
  if (!distribution_) return;
  cdf_at_min_ = distribution_->Cdf(min_);
  cdf_at_max_ = distribution_->Cdf(max_);
  if (cdf_at_min_ == cdf_at_max_) distribution_ = nullptr;  // the steps miss all of it
}

}  // namespace sonde
