// How a spec becomes a Space, and how Fix narrows one.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "space/checks.h"
#include "space/parts.h"

namespace sonde {
namespace {

absl::Status CheckSizes(const v1::SessionSpec& spec) {
  SONDE_RETURN_IF_ERROR(CheckLimit("spec.parameters", spec.parameters_size(), limits::kParameters, "parameters"));
  SONDE_RETURN_IF_ERROR(CheckLimit("spec.constraints", spec.constraints_size(), limits::kConstraints, "constraints"));
  for (int j = 0; j < spec.parameters_size(); ++j) {
    const v1::Parameter& parameter = spec.parameters(j);
    const std::string field = fmt::format("spec.parameters[{}]", j);
    const int values = std::max(parameter.discrete().values_size(), parameter.distribution().samples().values_size());
    SONDE_RETURN_IF_ERROR(CheckLimit(field, parameter.categorical().labels_size(), limits::kLabels, "labels"));
    SONDE_RETURN_IF_ERROR(CheckLimit(field, values, limits::kTableRows, "values"));
  }
  return absl::OkStatus();
}

std::string RuleText(const LinearRule& rule, const Space& space) {
  constexpr std::size_t kLongest = 80;
  std::string sum;
  for (const auto& [column, coefficient] : rule.terms) {
    if (sum.size() > kLongest) {
      sum += " + ...";
      break;
    }
    sum += coefficient < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
    if (std::abs(coefficient) != 1) sum += ShortestText(std::abs(coefficient)) + " ";
    sum += space.parameter(column).name();
  }
  if (rule.min == rule.max) return fmt::format("{} = {}", sum, rule.min);
  if (rule.max == kInfinity) return fmt::format("{} >= {}", sum, rule.min);
  if (rule.min == -kInfinity) return fmt::format("{} <= {}", sum, rule.max);
  return fmt::format("{} <= {} <= {}", rule.min, sum, rule.max);
}

LinearRule ReadRule(const v1::Constraint& constraint, const Space& space, const std::string& field,
                    Violations& violations) {
  LinearRule rule;
  const std::size_t before = violations.count();
  for (const auto& [name, coefficient] : constraint.coefficients()) {
    const std::optional<Index> column = space.Find(name);
    if (!column || space.label_counts()[*column] > 0) {
      violations.Add(field + ".coefficients",
                     Quote(name) + (column ? " has labels, not numbers" : " is not a parameter"));
    } else if (CheckDivisor(fmt::format("{}.coefficients.{}", field, name), coefficient, violations) &&
               coefficient != 0) {
      rule.terms.push_back({*column, coefficient});
    }
  }
  if (violations.count() == before && rule.terms.empty()) {
    violations.Add(field + ".coefficients", "needs at least one that is not 0");
  }
  std::ranges::sort(rule.terms, {}, &LinearTerm::column);  // a map's order differs from run to run
  if (!constraint.has_min() && !constraint.has_max()) violations.Add(field, "needs min, max or both");
  if (constraint.has_min() && CheckNumber(field + ".min", constraint.min(), violations)) rule.min = constraint.min();
  if (constraint.has_max() && CheckNumber(field + ".max", constraint.max(), violations)) rule.max = constraint.max();
  CheckOrder(field, rule.min, rule.max, violations);
  rule.text = RuleText(rule, space);
  return rule;
}

absl::Status EmptyRegion(const std::string& field, const std::string& conflict) {
  Violations violations;
  violations.Add(field, conflict);
  return violations.ToStatus("EMPTY_REGION");
}

}  // namespace

absl::StatusOr<Space> Space::Create(const v1::SessionSpec& spec) {
  SONDE_RETURN_IF_ERROR(CheckSizes(spec));
  const auto names = std::make_shared<Parts::Names>();
  const auto parts = std::make_shared<Parts>();
  parts->names = names;
  const Space space(parts);

  Violations violations;
  if (spec.parameters().empty()) violations.Add("spec.parameters", "needs at least one parameter");
  for (int j = 0; j < spec.parameters_size(); ++j) {
    const v1::Parameter& parameter = names->parameters.emplace_back(spec.parameters(j));
    const std::string field = fmt::format("spec.parameters[{}]", j);
    if (CheckName(field + ".name", parameter.name(), violations) &&
        !names->columns.emplace(parameter.name(), j).second) {
      violations.Add(field + ".name", Quote(parameter.name()) + " is used twice; names must be unique");
    }
    if (!parameter.unit().empty()) CheckName(field + ".unit", parameter.unit(), violations);
    if (std::optional<Axis> axis = Axis::Create(parameter, field, violations)) parts->axes.push_back(*std::move(axis));
    auto& labels = names->labels.emplace_back();
    for (const std::string& label : parameter.categorical().labels()) labels.emplace(label, labels.size());
    names->label_counts.push_back(parameter.categorical().labels_size());
  }
  for (int r = 0; r < spec.constraints_size(); ++r) {
    parts->rules.push_back(ReadRule(spec.constraints(r), space, fmt::format("spec.constraints[{}]", r), violations));
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_SPEC"));
  SONDE_ASSIGN_OR_RETURN(RawSamples samples, RawSamples::Create(spec, parts->axes));
  parts->samples = std::make_shared<const RawSamples>(std::move(samples));
  if (const std::string conflict = parts->FindRegion(); !conflict.empty())
    return EmptyRegion("spec.constraints", conflict);

  if (spec.pool().columns().empty()) return space;
  SONDE_ASSIGN_OR_RETURN(Matrix pool, space.Read(spec.pool(), "spec.pool"));
  const Index given = pool.rows();
  const Indices kept = parts->Runnable(pool);
  if (const Index dropped = given - std::ssize(kept); dropped > 0) {
    Index first = 0;
    while (first < std::ssize(kept) && kept[first] == first) ++first;
    const std::string example = fmt::format("in row {}, counted from 0, {}", first, space.Objection(pool.row(first)));
    if (kept.empty()) return EmptyRegion("spec.pool", "no row keeps the bounds, steps and constraints: " + example);
    parts->warnings.push_back(
        fmt::format("{} of the pool's {} rows will never be suggested: {}", dropped, given, example));
    pool = Rows(pool, kept);
  }
  parts->pool = std::make_shared<const Matrix>(std::move(pool));
  return space;
}

absl::StatusOr<Space> Space::Fix(const RowVector& values) const {
  const auto parts = std::make_shared<Parts>(*parts_);
  std::string fixed;
  for (Index j = 0; j < dimension(); ++j) {
    if (std::isnan(values[j])) continue;
    parts->axes[j] = parts->axes[j].FixedAt(values[j]);
    const std::string value =
        label_counts()[j] > 0 ? Quote(parameter(j).categorical().labels(values[j])) : ShortestText(values[j]);
    if (fixed.size() < 200) fixed += fmt::format("{}{} = {}", fixed.empty() ? "" : ", ", parameter(j).name(), value);
  }
  if (fixed.empty()) return *this;
  const auto touched = [&](const LinearRule& rule) {
    return std::ranges::any_of(rule.terms, [&](const LinearTerm& term) { return !std::isnan(values[term.column]); });
  };
  if (std::ranges::any_of(parts->rules, touched)) {
    const std::string conflict = parts->FindRegion();
    if (!conflict.empty()) return EmptyRegion("fixed", fmt::format("with {}, {}", fixed, conflict));
  }
  if (pool().rows() > 0) {
    parts->pool = std::make_shared<const Matrix>(Rows(pool(), parts->Runnable(pool())));
    if (parts->pool->rows() == 0) return EmptyRegion("fixed", "no row of the pool has " + fixed);
  }
  return Space(parts);
}

std::string Space::Parts::FindRegion() {
  if (rules.empty()) return "";
  region = std::make_shared<const Region>(axes, rules);
  return region->conflict();
}

}  // namespace sonde
