// What a command of `sonde` is. Only main.cc sees the argument parser, which is slow to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "cli/context.h"

namespace sonde::cli {

struct Argument {
  // "SESSION" is a required positional argument and "[SESSION]" an optional one. "--force" is a flag, and
  // "-n,--count N" an option whose value the help calls N.
  std::string name;
  // Where the value goes; what is there already is the default. A vector takes any number of values.
  std::variant<bool*, int*, double*, std::string*, std::optional<std::uint64_t>*, std::optional<double>*,
               std::vector<std::string>*, std::vector<double>*>
      target;
  std::string help;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;
  std::string details;  // ends the command's help
};

class Command {
 public:
  virtual ~Command() = default;

  // The targets are the command's own members.
  virtual Usage Describe() = 0;
  // An error is printed for the user, and makes the exit code 1.
  virtual absl::Status Run(Context& context) = 0;
};

using Commands = std::vector<std::unique_ptr<Command>>;

template <typename... Kinds>
Commands MakeCommands() {
  Commands commands;
  (commands.push_back(std::make_unique<Kinds>()), ...);
  return commands;
}

// Commands under their heading in the help.
struct CommandGroup {
  std::string heading;
  Commands commands;
};

std::vector<CommandGroup> AllCommands();

}  // namespace sonde::cli
