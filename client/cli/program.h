// An experiment that is a program.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/campaign.h"

namespace sonde::cli {

struct ProgramOptions {
  std::vector<std::string> command;  // words, in which {name} stands for a parameter's value
  std::filesystem::path folder;      // holds one folder for each trial
  std::optional<double> timeout_seconds;
  bool parallel = false;  // several trials may run at once
  std::string client_id;  // only one run at a time may use this name in `folder`
};

// The program runs in its trial's folder, with parameters.json there and on standard input, and leaves result.json
// or a last line in a form that ParseProgramResult reads. docs/cli.md has the whole contract.
absl::StatusOr<std::unique_ptr<Experiment>> ProgramExperiment(const v1::Session& session,
                                                              const ProgramOptions& options);

}  // namespace sonde::cli
