// Values as people type them on a command line.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "sonde/v1/session.pb.h"

namespace sonde::cli {

// Protobuf takes no other text.
bool IsUtf8(const std::string& text);

// A finite decimal number.
std::optional<double> ParseNumber(const std::string& text);
// The same, or an error that calls the text `name`.
absl::StatusOr<double> RequireNumber(const std::string& name, const std::string& text);

// "90", "90s", "15m", "2h" or "3d", above zero, in seconds. An error names `option`.
absl::StatusOr<double> ParseSeconds(const std::string& option, const std::string& text);

// Splits each NAME=VALUE after the longest of `names` that fits, or else at its first "=". No name may come twice.
using Assignments = std::vector<std::pair<std::string, std::string>>;
absl::StatusOr<Assignments> ParseAssignments(const std::vector<std::string>& words,
                                             const std::vector<std::string>& names = {});

// The settings that NAME=VALUE words give. The spec says which values are labels.
absl::StatusOr<google::protobuf::Struct> ParsePoint(const v1::SessionSpec& spec, const std::vector<std::string>& words);

// Adds a point that names every parameter to a table that is empty or was made this way.
void AppendRow(const v1::SessionSpec& spec, const google::protobuf::Struct& point, v1::Table& table);
int RowCount(const v1::Table& table);

// The names of parameters or responses.
template <typename Named>
std::vector<std::string> NamesOf(const Named& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name());
  return names;
}

// The item with this name, or null.
template <typename Named>
const typename Named::value_type* FindNamed(const Named& items, const std::string& name) {
  for (const auto& item : items) {
    if (item.name() == name) return &item;
  }
  return nullptr;
}

}  // namespace sonde::cli
