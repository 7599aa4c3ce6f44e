#include "cli/command.h"

namespace sonde::cli {

// Each is defined in the file of its name.
Commands SessionCommands();
Commands TrialCommands();
Commands PredictCommands();
Commands AnalysisCommands();

std::vector<CommandGroup> AllCommands() {
  std::vector<CommandGroup> groups;
  groups.push_back({"Sessions", SessionCommands()});
  groups.push_back({"Experiments", TrialCommands()});
  groups.push_back({"What was learned", PredictCommands()});
  for (auto& command : AnalysisCommands()) groups.back().commands.push_back(std::move(command));
  return groups;
}

}  // namespace sonde::cli
