#include "sheets/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/errors.h"
#include "sheets/cells.h"

namespace sonde::sheets {
namespace {

constexpr int kFewestSavedDigits = 6;        // as in 1.23457E-05
constexpr double kMostRounding = 0.005;      // of a range
constexpr double kMostRoundingOfLog = 0.05;  // of the number

std::optional<double> Round(double value, int digits) {
  return ParseNumber(fmt::format("{:.{}g}", value, digits), '.');
}

bool SameSetting(const google::protobuf::Value& cell, const google::protobuf::Value& stored) {
  return cell.string_value() == stored.string_value() && SameNumber(cell.number_value(), stored.number_value());
}

std::string Show(const google::protobuf::Value& value) {
  return value.has_number_value() ? fmt::to_string(value.number_value()) : Quote(value.string_value());
}

std::string FailureName(const v1::Result& result) {
  if (!result.has_failure()) return "measured";
  return result.failure().infeasible() ? "infeasible" : "failed";
}

bool IsMissing(const v1::Result& result, const std::string& name) {
  return std::ranges::find(result.missing(), name) != result.missing().end();
}

void AddChange(Difference& difference, const std::string& what, const std::string& now, const std::string& before) {
  difference.changes.push_back(fmt::format("{} is {}, and was {}", what, now, before));
}

void CompareValue(const std::string& name, const v1::Result& row, const v1::Result& stored, Difference& difference) {
  const double value = row.values().at(name);
  const auto before = stored.values().find(name);
  const bool is_new = before == stored.values().end();
  const bool changed = !is_new && !SameNumber(value, before->second);
  if (changed) AddChange(difference, Quote(name), fmt::to_string(value), fmt::to_string(before->second));
  if (is_new && IsMissing(stored, name)) difference.needs_amendment = true;
  if (is_new || changed) (*difference.news.mutable_values())[name] = value;

  const auto stddev = row.stddevs().find(name);
  if (stddev == row.stddevs().end()) return;
  const auto old_stddev = stored.stddevs().find(name);
  if (!is_new && !changed) {
    if (old_stddev != stored.stddevs().end()) {
      if (SameNumber(stddev->second, old_stddev->second)) return;
      AddChange(difference, "the error of " + Quote(name), fmt::to_string(stddev->second),
                fmt::to_string(old_stddev->second));
    }
    difference.needs_amendment = true;
    (*difference.news.mutable_values())[name] = before->second;
  }
  (*difference.news.mutable_stddevs())[name] = stddev->second;
}

void CompareFailure(const v1::Result& row, const v1::Result& stored, v1::Trial::State state, Difference& difference) {
  const bool same = FailureName(row) == FailureName(stored);
  if (row.has_failure() && (!same || !difference.news.values().empty())) {
    *difference.news.mutable_failure() = row.failure();
    // An amendment with a failure removes the values that it does not repeat.
    for (const auto& [name, value] : stored.values()) {
      if (!row.values().contains(name) || !difference.news.mutable_values()->insert({name, value}).second) continue;
      if (stored.stddevs().contains(name)) difference.news.mutable_stddevs()->insert({name, stored.stddevs().at(name)});
    }
  }
  if (same) return;
  const bool settled = stored.has_failure() || state == v1::Trial::COMPLETED;
  if (settled && difference.has_outcome()) AddChange(difference, "the run", FailureName(row), FailureName(stored));
}

template <typename Cells, typename Same>
bool DropCorrectedCells(const Cells& before, const Cells& after, Same same, Cells& row) {
  bool dropped = false;
  for (const auto& [name, old] : before) {
    if (!row.contains(name) || !same(row.at(name), old) || (after.contains(name) && same(old, after.at(name))))
      continue;
    row.erase(name);
    dropped = true;
  }
  return dropped;
}

// Between 1 and 2.
double Weight(const std::string& text) {
  return 1 + static_cast<double>(std::hash<std::string>()(text) >> 11) / 0x1p53;
}

double LogScale(double value) { return value == 0 ? -1000 : std::log(std::abs(value)) + (value < 0 ? 2000 : 0); }

}  // namespace

bool SameNumber(double cell, double stored) {
  if (cell == stored) return true;
  // A short number is saved in full, so any difference is meant.
  if (std::abs(cell - stored) > 1e-5 * std::abs(stored) || Round(stored, 8) == stored) return false;
  for (int digits = kFewestSavedDigits; digits <= 16; ++digits) {
    // Spreadsheets round the decimal, and so take a final 5 away from zero.
    if (Round(stored, digits) == cell || Round(stored * (1 + 1e-15), digits) == cell) return true;
  }
  return false;
}

int CountOtherSettings(const v1::Result& row, const v1::Result& stored) {
  int count = 0;
  for (const auto& [name, value] : row.point().fields()) {
    count += SameSetting(value, stored.point().fields().at(name)) ? 0 : 1;
  }
  return count;
}

bool SameOutcome(const v1::Result& row, const v1::Result& stored) {
  if (row.values_size() != stored.values_size() || FailureName(row) != FailureName(stored)) return false;
  return std::all_of(row.values().begin(), row.values().end(), [&](const auto& entry) {
    const auto found = stored.values().find(entry.first);
    return found != stored.values().end() && SameNumber(entry.second, found->second);
  });
}

Difference Compare(const v1::Result& row, const v1::Result& stored, v1::Trial::State state) {
  Difference difference;
  difference.news.set_trial_id(stored.trial_id());
  for (const auto& [name, value] : row.point().fields()) {
    const google::protobuf::Value& before = stored.point().fields().at(name);
    if (SameSetting(value, before)) continue;
    (*difference.news.mutable_point()->mutable_fields())[name] = value;
    if (!stored.values().empty() || stored.has_failure()) AddChange(difference, Quote(name), Show(value), Show(before));
  }
  for (const auto& [name, value] : row.values()) CompareValue(name, row, stored, difference);
  for (const std::string& name : row.missing()) {
    if (IsMissing(stored, name) || stored.has_failure() || row.has_failure()) continue;
    difference.news.add_missing(name);
    if (!stored.values().contains(name)) continue;
    AddChange(difference, Quote(name), "missing", fmt::to_string(stored.values().at(name)));
  }
  CompareFailure(row, stored, state, difference);
  for (const auto& [key, text] : row.metadata()) {
    if (!stored.metadata().contains(key) || stored.metadata().at(key) != text) {
      (*difference.news.mutable_metadata())[key] = text;
    }
  }
  if (!difference.has_outcome() && !difference.news.metadata().empty()) difference.needs_amendment = true;
  std::ranges::sort(difference.changes);
  return difference;
}

bool DropCorrected(const v1::Result& before, const v1::Result& after, v1::Result& row) {
  bool dropped = DropCorrectedCells(before.point().fields(), after.point().fields(), SameSetting,
                                    *row.mutable_point()->mutable_fields());
  dropped |= DropCorrectedCells(before.values(), after.values(), SameNumber, *row.mutable_values());
  dropped |= DropCorrectedCells(before.stddevs(), after.stddevs(), SameNumber, *row.mutable_stddevs());
  auto& missing = *row.mutable_missing();
  const auto kept = std::remove_if(missing.begin(), missing.end(), [&](const std::string& name) {
    return IsMissing(before, name) && after.values().contains(name);
  });
  dropped |= kept != missing.end();
  missing.erase(kept, missing.end());
  if (row.has_failure() && FailureName(row) == FailureName(before) && FailureName(row) != FailureName(after)) {
    row.clear_failure();
    dropped = true;
  }
  return dropped;
}

bool DropSuggested(const v1::Trial& trial, v1::Result& row) {
  return DropCorrectedCells(trial.suggested_point().fields(), trial.point().fields(), SameSetting,
                            *row.mutable_point()->mutable_fields());
}

bool IsRoundedCopy(const v1::SessionSpec& spec, const v1::Result& row, const v1::Result& stored) {
  return std::ranges::all_of(spec.parameters(), [&](const v1::Parameter& parameter) {
    if (!row.point().fields().contains(parameter.name())) return true;
    const google::protobuf::Value& cell = row.point().fields().at(parameter.name());
    const google::protobuf::Value& whole = stored.point().fields().at(parameter.name());
    if (SameSetting(cell, whole)) return true;
    const v1::Parameter::Continuous& range = parameter.continuous();
    const double number = whole.number_value();
    const double reach = range.log() ? kMostRoundingOfLog * number : kMostRounding * (range.max() - range.min());
    if (std::abs(cell.number_value() - number) > reach || !parameter.has_continuous()) return false;
    // Only a number that sonde chose is too long to copy.
    for (int digits = 1; digits < kFewestSavedDigits && Round(number, 8) != number; ++digits) {
      if (Round(number, digits) == cell.number_value()) return true;
    }
    return false;
  });
}

std::optional<int> Lookup::Take(const v1::Result& row, absl::FunctionRef<bool(int)> accept) {
  if (ids_.empty()) return std::nullopt;
  const double fingerprint = Fingerprint(row);
  const int numbers = row.point().fields_size() + row.values_size();
  // Exact matches first, which is quick where many results lie within rounding of one another.
  for (const double reach : {1e-11 * numbers, 2e-5 * numbers}) {
    const auto end = ids_.upper_bound(fingerprint + reach);
    for (auto entry = ids_.lower_bound(fingerprint - reach); entry != end; ++entry) {
      const int id = entry->second;
      if (!accept(id)) continue;
      ids_.erase(entry);
      return id;
    }
  }
  return std::nullopt;
}

double Lookup::Fingerprint(const v1::Result& result) const {
  double sum = 0;
  if ((parts_ & kSettings) != 0) {
    for (const auto& [name, value] : result.point().fields()) {
      sum += Weight(name) *
             (value.has_number_value() ? LogScale(value.number_value()) : 100 * Weight(value.string_value()));
    }
  }
  if ((parts_ & kValues) != 0) {
    for (const auto& [name, value] : result.values()) sum += Weight(name) * LogScale(value);
  }
  return sum;
}

}  // namespace sonde::sheets
