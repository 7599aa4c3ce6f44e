#include "cli/results.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "cli/output.h"
#include "cli/values.h"
#include "cli/yaml.h"

namespace sonde::cli {
namespace {

absl::Status StoreValue(const std::string& name, const std::string& text, v1::Result& result) {
  SONDE_ASSIGN_OR_RETURN((*result.mutable_values())[name], RequireNumber(name, text));
  return absl::OkStatus();
}

// An empty text is a gap.
absl::Status StoreSeries(const std::string& name, const std::vector<std::string>& texts, v1::Result& result) {
  v1::Series& series = (*result.mutable_series())[name];
  for (const std::string& text : texts) {
    if (text.empty()) series.add_gaps(series.values_size());
    SONDE_ASSIGN_OR_RETURN(const double value, RequireNumber("a value of " + name, text.empty() ? "0" : text));
    series.add_values(value);
  }
  return absl::OkStatus();
}

v1::Result Infeasible(const std::string& reason) {
  v1::Result result;
  result.mutable_failure()->set_infeasible(true);
  result.mutable_failure()->set_reason(reason);
  return result;
}

absl::StatusOr<v1::Result> FromNumbers(const v1::SessionSpec& spec, const std::string& line) {
  const std::vector<std::string> words = absl::StrSplit(line, absl::ByAnyChar(" \t\r\n,[]"), absl::SkipEmpty());
  std::size_t expected = 0;
  for (const v1::Response& response : spec.responses()) expected += std::max(1, response.axis().values_size());
  if (words.size() != expected) {
    return absl::InvalidArgumentError(
        fmt::format("{} is neither {} nor a JSON object", Quote(line), Count(expected, "number")));
  }
  v1::Result result;
  auto next = words.begin();
  for (const v1::Response& response : spec.responses()) {
    const auto first = std::exchange(next, next + std::max(1, response.axis().values_size()));
    SONDE_RETURN_IF_ERROR(response.has_axis() ? StoreSeries(response.name(), {first, next}, result)
                                              : StoreValue(response.name(), *first, result));
  }
  return result;
}

absl::Status StoreResponse(const std::string& name, const YAML::Node& node, v1::Result& result) {
  if (node.IsNull()) {
    result.add_missing(name);
    return absl::OkStatus();
  }
  if (!node.IsSequence()) return StoreValue(name, node.Scalar(), result);
  std::vector<std::string> texts;
  for (const YAML::Node& item : node) texts.push_back(item.IsNull() ? "" : item.as<std::string>("[...]"));
  return StoreSeries(name, texts, result);
}

absl::StatusOr<v1::Result> FromObject(const v1::SessionSpec& spec, const std::string& text) {
  SONDE_ASSIGN_OR_RETURN(const YAML::Node object, ParseYaml("the result", text));
  v1::Result result;
  YAML::Node fields(YAML::NodeType::Map);
  for (const auto& entry : object) {
    const std::string& key = entry.first.Scalar();
    if (FindNamed(spec.responses(), key) != nullptr) {
      SONDE_RETURN_IF_ERROR(StoreResponse(key, entry.second, result));
    } else if (key == "infeasible") {
      if (entry.second.IsNull() || !entry.second.as<bool>(true)) continue;
      const bool bare = entry.second.as<bool>(false);
      return Infeasible(bare ? object["reason"].as<std::string>("") : entry.second.Scalar());
    } else if (!entry.second.IsScalar() && v1::Result::descriptor()->FindFieldByName(key) != nullptr) {
      if (!entry.second.IsNull()) fields.force_insert(entry.first, entry.second);
    } else if (entry.second.IsScalar() && FindNamed(spec.parameters(), key) == nullptr) {
      (*result.mutable_metadata())[key] = entry.second.Scalar();
    }
  }
  SONDE_RETURN_IF_ERROR(MessageReader("the result").Read(fields, result));
  return result;
}

absl::StatusOr<v1::Result> FromAnyForm(const v1::SessionSpec& spec, const std::string& text) {
  const std::pair<std::string, std::string> verdict = absl::StrSplit(text, absl::MaxSplits(absl::ByAnyChar(": "), 1));
  if (absl::EqualsIgnoreCase(verdict.first, "infeasible")) {
    return Infeasible(std::string(absl::StripAsciiWhitespace(verdict.second)));
  }
  if (text.starts_with('{')) return FromObject(spec, text);
  if (!absl::StrContains(text, '=')) return FromNumbers(spec, text);
  return ParseResultWords(spec, absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()));
}

}  // namespace

absl::StatusOr<v1::Result> ParseResultWords(const v1::SessionSpec& spec, const std::vector<std::string>& words) {
  std::vector<std::string> names = NamesOf(spec.responses());
  std::ranges::copy(NamesOf(spec.parameters()), std::back_inserter(names));
  SONDE_ASSIGN_OR_RETURN(const Assignments assignments, ParseAssignments(words, names));
  v1::Result result;
  std::vector<std::string> settings;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto& [name, text] = assignments[i];
    const v1::Response* response = FindNamed(spec.responses(), name);
    if (FindNamed(spec.parameters(), name) != nullptr) {
      settings.push_back(words[i]);
    } else if (response != nullptr && response->has_axis()) {
      SONDE_RETURN_IF_ERROR(StoreSeries(name, absl::StrSplit(text, ','), result));
    } else {  // the server knows the names of a vector's single values, and refuses any other
      SONDE_RETURN_IF_ERROR(StoreValue(name, text, result));
    }
  }
  if (!settings.empty()) {
    SONDE_ASSIGN_OR_RETURN(*result.mutable_point(), ParsePoint(spec, settings));
  }
  return result;
}

absl::StatusOr<v1::Result> ParseProgramResult(const v1::SessionSpec& spec, const std::string& text) {
  if (!IsUtf8(text)) return absl::InvalidArgumentError("the result is not UTF-8 text");
  SONDE_ASSIGN_OR_RETURN(v1::Result result, FromAnyForm(spec, std::string(absl::StripAsciiWhitespace(text))));
  if (result.has_failure()) return result;
  for (const v1::Response& response : spec.responses()) {
    const std::string& name = response.name();
    if (!result.values().contains(name) && !result.series().contains(name) &&
        std::ranges::count(result.missing(), name) == 0) {
      return absl::InvalidArgumentError("the result has no value for " + name);
    }
  }
  return result;
}

}  // namespace sonde::cli
