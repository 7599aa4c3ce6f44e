#include "cli/values.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "absl/strings/numbers.h"
#include "base/errors.h"

namespace sonde::cli {

bool IsUtf8(const std::string& text) { return google::protobuf::internal::IsStructurallyValidUTF8(text); }

std::optional<double> ParseNumber(const std::string& text) {
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !std::isfinite(number)) return std::nullopt;
  return number;
}

absl::StatusOr<double> RequireNumber(const std::string& name, const std::string& text) {
  if (const auto number = ParseNumber(text)) return *number;
  return absl::InvalidArgumentError(fmt::format("{} is {}, but must be a finite number", name, Quote(text)));
}

absl::StatusOr<double> ParseSeconds(const std::string& option, const std::string& text) {
  constexpr double kCentury = 3.2e9;
  const std::map<std::string, double> units = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}};
  const std::size_t digits = text.find_last_of("0123456789") + 1;
  const auto number = ParseNumber(text.substr(0, digits));
  const auto unit = units.find(text.substr(digits));
  if (!number || unit == units.end() || *number <= 0 || *number * unit->second > kCentury) {
    return absl::InvalidArgumentError(
        fmt::format("{} is {}, but must be a time above zero such as 90s, 15m, 2h or 3d", option, Quote(text)));
  }
  return *number * unit->second;
}

absl::StatusOr<Assignments> ParseAssignments(const std::vector<std::string>& words,
                                             const std::vector<std::string>& names) {
  Assignments assignments;
  std::set<std::string> seen;
  for (const std::string& word : words) {
    std::size_t split = word.find('=');
    if (split == std::string::npos) return absl::InvalidArgumentError(Quote(word) + " must have the form NAME=VALUE");
    for (const std::string& name : names) {
      if (word.starts_with(name + "=")) split = std::max(split, name.size());
    }
    const auto& [name, value] = assignments.emplace_back(word.substr(0, split), word.substr(split + 1));
    if (!seen.insert(name).second) return absl::InvalidArgumentError(Quote(name) + " is given twice");
  }
  return assignments;
}

absl::StatusOr<google::protobuf::Struct> ParsePoint(const v1::SessionSpec& spec,
                                                    const std::vector<std::string>& words) {
  const std::vector<std::string> names = NamesOf(spec.parameters());
  SONDE_ASSIGN_OR_RETURN(const Assignments assignments, ParseAssignments(words, names));
  google::protobuf::Struct point;
  for (const auto& [name, text] : assignments) {
    const v1::Parameter* parameter = FindNamed(spec.parameters(), name);
    if (parameter == nullptr) {
      return absl::InvalidArgumentError(
          fmt::format("{} is not a parameter; they are {}", Quote(name), fmt::join(names, ", ")));
    }
    google::protobuf::Value& value = (*point.mutable_fields())[name];
    if (parameter->has_categorical()) {
      value.set_string_value(text);
    } else {
      SONDE_ASSIGN_OR_RETURN(const double number, RequireNumber(name, text));
      value.set_number_value(number);
    }
  }
  return point;
}

void AppendRow(const v1::SessionSpec& spec, const google::protobuf::Struct& point, v1::Table& table) {
  for (int i = 0; i < spec.parameters_size(); ++i) {
    const v1::Parameter& parameter = spec.parameters(i);
    if (i == table.columns_size()) table.add_columns()->set_name(parameter.name());
    const google::protobuf::Value& value = point.fields().at(parameter.name());
    if (parameter.has_categorical()) {
      table.mutable_columns(i)->add_labels(value.string_value());
    } else {
      table.mutable_columns(i)->add_numbers(value.number_value());
    }
  }
}

int RowCount(const v1::Table& table) {
  return table.columns().empty() ? 0 : std::max(table.columns(0).numbers_size(), table.columns(0).labels_size());
}

}  // namespace sonde::cli
