// A session's spec as a YAML or JSON file. docs/cli.md has the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sonde/client.h"

namespace sonde::cli {

struct SpecFile {
  // Reads the CSV files that it names too, from the spec's own folder.
  static absl::StatusOr<SpecFile> Read(const std::string& path);

  // Creates or loads the session, and prints the server's warnings.
  absl::StatusOr<v1::Session> Create(const Client& client) const;

  // The server's refusal of this spec, with each bad field on a line of its own that starts with FILE:LINE.
  absl::Status Locate(const absl::Status& refusal) const;

  std::string path;
  std::string session_id;  // by default, from the file's name
  v1::SessionSpec spec;
  std::map<std::string, int> lines;  // of the fields that the file gives, by their paths in the spec
};

// "default", "bheem", the name of a score to use alone, or a strategy in YAML or JSON as a spec would give it.
absl::StatusOr<v1::Strategy> ParseStrategy(const std::string& text);

struct NamedStrategy {
  std::string name;
  v1::Strategy strategy;
};

// A YAML or JSON file that gives strategies by name.
absl::StatusOr<std::vector<NamedStrategy>> ReadStrategies(const std::string& path);

}  // namespace sonde::cli
