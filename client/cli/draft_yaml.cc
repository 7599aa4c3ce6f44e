#include "cli/draft_yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include <vector>

#include "absl/strings/ascii.h"

namespace sonde::cli {
namespace {

// Text as a YAML scalar that is safe within brackets.
std::string ScalarOf(const std::string& text) {
  YAML::Emitter yaml;
  const bool plain = !text.empty() && absl::ascii_isalpha(text[0]) && text.find_first_of("?:") == std::string::npos;
  yaml << YAML::Flow << YAML::BeginSeq << (plain ? YAML::Auto : YAML::DoubleQuoted) << text << YAML::EndSeq;
  return {yaml.c_str() + 1, yaml.size() - 2};
}

template <typename Range>
std::string RangeYaml(const char* kind, const Range& range) {
  return fmt::format("{}: {{min: {}, max: {}{}}}", kind, range.min(), range.max(), range.log() ? ", log: true" : "");
}

std::string KindYaml(const v1::Parameter& parameter) {
  if (parameter.has_continuous()) return RangeYaml("continuous", parameter.continuous());
  if (parameter.has_integer()) return RangeYaml("integer", parameter.integer());
  std::vector<std::string> labels;
  for (const std::string& label : parameter.categorical().labels()) labels.push_back(ScalarOf(label));
  return fmt::format("categorical: {{labels: [{}]}}", fmt::join(labels, ", "));
}

std::string ConstraintYaml(const v1::SessionSpec& spec, const v1::Constraint& constraint) {
  std::vector<std::string> terms;
  for (const v1::Parameter& parameter : spec.parameters()) {
    const auto term = constraint.coefficients().find(parameter.name());
    if (term != constraint.coefficients().end())
      terms.push_back(fmt::format("{}: {}", ScalarOf(term->first), term->second));
  }
  return fmt::format("  - coefficients: {{{}}}\n    min: {}\n    max: {}\n", fmt::join(terms, ", "), constraint.min(),
                     constraint.max());
}

}  // namespace

std::string DraftYaml(const v1::SessionSpec& spec) {
  std::string yaml =
      "# Bounds are the least and greatest values seen. Widen them, and add steps, as your equipment allows.\n";
  yaml += "parameters:\n";
  for (const v1::Parameter& parameter : spec.parameters()) {
    yaml += fmt::format("  - {{name: {}, {}}}\n", ScalarOf(parameter.name()), KindYaml(parameter));
  }
  if (!spec.constraints().empty()) yaml += "constraints:\n";
  for (const v1::Constraint& constraint : spec.constraints()) yaml += ConstraintYaml(spec, constraint);
  yaml += "responses:\n";
  for (const v1::Response& response : spec.responses()) {
    const char* goal = response.goal().has_maximize() ? ", goal: maximize" : ", goal: minimize";
    yaml += fmt::format("  - {{name: {}{}}}\n", ScalarOf(response.name()), response.has_goal() ? goal : "");
  }
  return yaml;
}

}  // namespace sonde::cli
