#include "space/outputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "space/checks.h"

namespace sonde {
namespace {

// One output for a scalar response, or one for each position of its axis.
std::vector<Output> Expand(const v1::Response& response, int index, const std::string& field, Violations& violations) {
  if (!response.has_axis()) return {{.name = response.name(), .response = index}};
  const auto& positions = response.axis().values();
  CheckPresent(field + ".axis.values", !positions.empty(), violations);
  std::vector<Output> outputs;
  for (int i = 0; i < positions.size(); ++i) {
    CheckNumber(fmt::format("{}.axis.values[{}]", field, i), positions[i], violations);
    outputs.push_back({.name = fmt::format("{}[{}]", response.name(), positions[i] + 0.0), .response = index});
  }
  return outputs;
}

// The observation of each of `count` outputs, kAbsent in gaps. Empty if they are at fault.
std::vector<double> ObservedValues(const v1::Response& response, int count, const std::string& field,
                                   Violations& violations) {
  const v1::Response::Observed& observed = response.observed();
  if (response.has_axis() ? observed.has_value() : observed.has_series()) {
    violations.Add(field, "a scalar response takes `value`, and one with an axis takes `series`");
    return {};
  }
  if (!response.has_axis()) {
    if (!CheckPresent(field + ".value", observed.has_value(), violations)) return {};
    if (!CheckNumber(field + ".value", observed.value(), violations)) return {};
    return {observed.value()};
  }
  const v1::Series& series = observed.series();
  if (series.values_size() != count) {
    violations.Add(field + ".series", fmt::format("has {} values, but the axis has {}", series.values_size(), count));
    return {};
  }
  std::vector<bool> is_gap(count);
  for (const std::uint32_t gap : series.gaps()) {
    if (gap < is_gap.size()) {
      is_gap[gap] = true;
    } else {
      violations.Add(field + ".series.gaps", fmt::format("{} is past the last position, {}", gap, count - 1));
    }
  }
  std::vector<double> values(count, kAbsent);
  for (int i = 0; i < count; ++i) {
    if (!is_gap[i] && CheckNumber(fmt::format("{}.series.values[{}]", field, i), series.values(i), violations)) {
      values[i] = series.values(i);
    }
  }
  return values;
}

void ReadObserved(const v1::Response& response, const std::string& field, std::vector<Output>& outputs,
                  Violations& violations) {
  const v1::Response::Observed& observed = response.observed();
  const int count = std::ssize(outputs);
  const bool per_value = !observed.stddevs().empty();
  if (per_value && (observed.has_stddev() || observed.stddevs_size() != count)) {
    violations.Add(field + ".stddevs", fmt::format("needs {} values, in place of `stddev`", count));
    return;
  }
  const std::vector<double> values = ObservedValues(response, count, field, violations);
  for (int i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i])) continue;
    const double absolute = per_value ? observed.stddevs(i) : observed.stddev();
    const double variance = std::pow(absolute, 2) + std::pow(observed.relative_stddev() * values[i], 2);
    if (absolute < 0 || observed.relative_stddev() < 0 || !std::isnormal(variance)) {
      violations.Add(field, fmt::format("the observation {} of {} has stddev {} and relative_stddev {}; neither may be "
                                        "negative, and together they must give a finite error above 0",
                                        values[i], Quote(outputs[i].name), absolute, observed.relative_stddev()));
      return;
    }
    outputs[i].observed = values[i];
    outputs[i].observed_variance = variance;
  }
}

void ReadAims(const v1::Response& response, const std::string& field, Output& output, Violations& violations) {
  const v1::Response::Goal& goal = response.goal();
  if (response.has_goal() && goal.kind_case() == v1::Response::Goal::KIND_NOT_SET) {
    violations.Add(field + ".goal", "needs one of maximize, minimize and threshold");
  }
  output.direction = static_cast<int>(goal.has_maximize()) - static_cast<int>(goal.has_minimize());
  if (goal.has_threshold() && CheckNumber(field + ".goal.threshold", goal.threshold(), violations)) {
    output.threshold = goal.threshold();
  }
  const v1::Response::Limits& range = response.limits();
  if (response.has_limits() && !range.has_min() && !range.has_max()) {
    violations.Add(field + ".limits", "needs min, max or both");
  }
  if (range.has_min() && CheckNumber(field + ".limits.min", range.min(), violations)) output.min = range.min();
  if (range.has_max() && CheckNumber(field + ".limits.max", range.max(), violations)) output.max = range.max();
  if (output.min >= output.max) {
    violations.Add(field + ".limits", fmt::format("min {} must be below max {}", output.min, output.max));
  }
}

std::vector<Output> ReadResponse(const v1::Response& response, int index, const std::string& field,
                                 Violations& violations) {
  if (!CheckName(field + ".name", response.name(), violations)) return {};
  if (!response.unit().empty()) CheckName(field + ".unit", response.unit(), violations);
  if (!response.axis().name().empty()) CheckName(field + ".axis.name", response.axis().name(), violations);
  std::vector<Output> outputs = Expand(response, index, field, violations);
  if (response.has_observed()) ReadObserved(response, field + ".observed", outputs, violations);
  if (!response.has_axis()) {
    ReadAims(response, field, outputs.front(), violations);
  } else if (response.has_goal() || response.has_limits()) {
    violations.Add(field, Quote(response.name()) + " has an axis, and only a scalar response takes a goal or limits");
  }
  if (response.has_target_error() && CheckPositive(field + ".target_error", response.target_error(), violations)) {
    for (Output& output : outputs) output.target_error = response.target_error();
  }
  return outputs;
}

}  // namespace

absl::StatusOr<Outputs> Outputs::Create(const v1::SessionSpec& spec) {
  std::int64_t count = 0;
  for (const v1::Response& response : spec.responses()) count += std::max(1, response.axis().values_size());
  SONDE_RETURN_IF_ERROR(CheckLimit("spec.responses", count, limits::kResponses, "response values"));
  Violations violations;
  if (count == 0) violations.Add("spec.responses", "needs at least one response");
  absl::flat_hash_set<std::string> parameters;
  for (const v1::Parameter& parameter : spec.parameters()) parameters.insert(parameter.name());

  Outputs all;
  for (int r = 0; r < spec.responses_size(); ++r) {
    const std::string field = fmt::format("spec.responses[{}]", r);
    const auto claim = [&](const std::string& name, Range range) {
      if (parameters.contains(name) || !all.ranges_.emplace(name, range).second) {
        violations.Add(field, Quote(name) + " is used twice; names of parameters and responses must be unique");
      }
    };
    const v1::Response& response = spec.responses(r);
    std::vector<Output> outputs = ReadResponse(response, r, field, violations);
    if (response.has_axis()) claim(response.name(), {all.size(), std::ssize(outputs)});
    for (Output& output : outputs) {
      claim(output.name, {all.size(), 1});
      if (const std::optional<Index> first = output.direction != 0 ? all.optimised() : std::nullopt) {
        violations.Add(field + ".goal", fmt::format("{} and {} are both optimised, and only one response can be; "
                                                    "give the other `limits`",
                                                    Quote(all[*first].name), Quote(output.name)));
      }
      all.outputs_.push_back(std::move(output));
    }
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_SPEC"));
  return all;
}

std::optional<Outputs::Range> Outputs::Find(const std::string& name) const {
  const auto found = ranges_.find(name);
  if (found == ranges_.end()) return std::nullopt;
  return found->second;
}

absl::StatusOr<Indices> Outputs::Select(const google::protobuf::RepeatedPtrField<std::string>& names) const {
  std::vector<bool> wanted(size(), names.empty());
  Violations violations;
  for (int i = 0; i < names.size(); ++i) {
    if (const std::optional<Range> range = Find(names[i])) {
      std::fill_n(wanted.begin() + range->first, range->count, true);
    } else {
      violations.Add(fmt::format("responses[{}]", i), Quote(names[i]) + " is not a response of this session");
    }
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("UNKNOWN_RESPONSE"));
  Indices selected;
  for (Index i = 0; i < size(); ++i) {
    if (wanted[i]) selected.push_back(i);
  }
  return selected;
}

std::optional<Index> Outputs::optimised() const {
  const auto found = std::ranges::find_if(outputs_, [](const Output& output) { return output.direction != 0; });
  if (found == end()) return std::nullopt;
  return found - begin();
}

bool Outputs::has_observations() const {
  return std::ranges::any_of(outputs_, [](const Output& output) { return !std::isnan(output.observed); });
}

bool Outputs::has_limits() const {
  return std::ranges::any_of(outputs_,
                             [](const Output& output) { return output.min > -kInfinity || output.max < kInfinity; });
}

bool Outputs::has_threshold() const {
  return std::ranges::any_of(outputs_, [](const Output& output) { return !std::isnan(output.threshold); });
}

}  // namespace sonde
