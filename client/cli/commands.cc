#include "cli/command.h"

namespace sonde::cli {
namespace {

Commands Joined(Commands first, Commands second) {
  for (auto& command : second) first.push_back(std::move(command));
  return first;
}

}  // namespace

// Each is defined in the file of its name.
Commands SessionCommands();
Commands TrialCommands();
Commands SheetCommands();
Commands PredictCommands();
Commands AnalysisCommands();
Commands RunCommands();
Commands StudyCommands();
Commands DemoCommands();

std::vector<CommandGroup> AllCommands() {
  std::vector<CommandGroup> groups;
  groups.push_back({"Sessions", SessionCommands()});
  groups.push_back({"Experiments", Joined(TrialCommands(), RunCommands())});
  groups.push_back({"Spreadsheets", SheetCommands()});
  groups.push_back({"What was learned", Joined(PredictCommands(), AnalysisCommands())});
  groups.push_back({"Trying it out", Joined(DemoCommands(), StudyCommands())});
  return groups;
}

}  // namespace sonde::cli
