// The `sonde` command line: parses arguments, and runs one command.
#include <CLI/CLI.hpp>
#include <clocale>
#include <cstdlib>
#include <exception>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;
constexpr int kInterrupted = 130;

// Each stores a word, or returns what it should have been. CLI11 itself would read 010 as octal, and accept "nan".
const char* Store(const std::string& word, std::string& target) {
  target = word;
  return IsUtf8(word) ? nullptr : "UTF-8 text";
}

template <std::integral Whole>
const char* Store(const std::string& word, Whole& target) {
  return absl::SimpleAtoi(word, &target) && word.find('-') == std::string::npos ? nullptr : "a whole number from 0 up";
}

const char* Store(const std::string& word, double& target) {
  const auto number = ParseNumber(word);
  target = number.value_or(0);
  return number ? nullptr : "a finite number";
}

template <typename T>
const char* Store(const std::string& word, std::optional<T>& target) {
  return Store(word, target.emplace());
}

template <typename T>
const char* Store(const std::string& word, std::vector<T>& target) {
  return Store(word, target.emplace_back());
}

CLI::Option* Declare(CLI::App& app, const Argument& argument, bool* flag) {
  return app.add_flag_callback(
      argument.name, [flag] { *flag = true; }, argument.help);
}

template <typename T>
CLI::Option* Declare(CLI::App& app, const Argument& argument, T* target) {
  const bool optional = argument.name.starts_with('[');
  const bool positional = !argument.name.starts_with('-');
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(optional ? argument.name.substr(1, argument.name.size() - 2) : argument.name, ' ');
  constexpr bool kMany = std::same_as<T, std::vector<std::string>> || std::same_as<T, std::vector<double>>;
  const auto store = [target, name = parts.first](const CLI::results_t& words) {
    if constexpr (kMany) target->clear();
    for (const std::string& word : words) {
      if (const char* rule = Store(word, *target)) {
        throw CLI::ValidationError(name + " is \"" + Printable(word) + "\", but must be " + rule);
      }
    }
    return true;
  };
  CLI::Option* option = app.add_option(parts.first, store, argument.help)->type_name(parts.second);
  if (kMany && positional) option->expected(1, -1)->allow_extra_args();
  if (kMany && !positional) option->take_all();
  if (std::same_as<T, std::vector<double>>) option->delimiter(',');
  return option->required(positional && !optional);
}

CLI::Option* Declare(CLI::App& app, const Argument& argument) {
  return std::visit([&](auto* target) { return Declare(app, argument, target); }, argument.target);
}

void DeclareGlobals(CLI::App& app, GlobalOptions& options) {
  Declare(app, {"--json", &options.json, "Print JSON, for scripts"});
  const std::pair<Argument, const char*> connection[] = {
      {{"--server HOST:PORT", &options.server, "Use this server, not an embedded one"}, "SONDE_SERVER"},
      {{"--store FILE", &options.store, "The embedded server's SQLite file or postgresql:// URL"}, "SONDE_STORE"},
      {{"--token TOKEN", &options.client.token, "The server's token"}, "SONDE_TOKEN"},
      {{"--tls", &options.client.tls, "Use TLS, and trust the system's certificates"}, "SONDE_TLS"},
      {{"--ca-file,--ca_file FILE", &options.client.ca_file, "Use TLS, and trust this certificate"}, "SONDE_CA_FILE"},
      {{"--cert-file,--cert_file FILE", &options.client.cert_file, "A client certificate"}, "SONDE_CERT_FILE"},
      {{"--key-file,--key_file FILE", &options.client.key_file, "Its key"}, "SONDE_KEY_FILE"}};
  for (const auto& [argument, variable] : connection) Declare(app, argument)->envname(variable)->group("Connection");
}

// The words after "--" go to the command's positional list. They bypass CLI11, which would split a word like "[1,2]".
void StoreVerbatim(const Usage& usage, std::span<char*> words) {
  if (words.empty()) return;
  for (const Argument& argument : usage.arguments) {
    const auto* list = std::get_if<std::vector<std::string>*>(&argument.target);
    if (list == nullptr || argument.name.starts_with('-')) continue;
    (*list)->insert((*list)->end(), words.begin(), words.end());
    return;
  }
  throw CLI::ValidationError(usage.name + " takes nothing after --");
}

int Run(Command& command, const GlobalOptions& options) {
  Context context(options);
  absl::Status status;
  try {
    status = command.Run(context);
  } catch (const std::exception& error) {  // from the file system, mostly
    status = absl::UnknownError(error.what());
  }
  if (status.ok() && std::ferror(stdout) != 0) status = absl::DataLossError("cannot write to standard output");
  if (status.ok()) return 0;
  for (const auto line : absl::StrSplit("sonde: " + std::string(status.message()), '\n')) Note(std::string(line));
  return absl::IsCancelled(status) ? kInterrupted : kFailed;
}

int Main(int argc, char** argv) {
  CLI::App app("Tells you which experiment to run next. `sonde demo` shows how.", "sonde");
  app.set_version_flag("--version", "sonde " SONDE_VERSION);
  app.footer("`sonde COMMAND --help` explains a command. These options work after a command too.");
  app.require_subcommand(0, 1);
  GlobalOptions options;
  DeclareGlobals(app, options);

  const std::vector<CommandGroup> groups = AllCommands();
  std::map<const CLI::App*, Command*> commands;
  for (const CommandGroup& group : groups) {
    for (const auto& command : group.commands) {
      const Usage usage = command->Describe();
      CLI::App* parser = app.add_subcommand(usage.name, usage.summary)->group(group.heading)->footer(usage.details);
      for (const Argument& argument : usage.arguments) Declare(*parser->fallthrough(), argument);
      commands[parser->fallthrough()] = command.get();
    }
  }

  char** const dashes = std::find(argv + 1, argv + argc, std::string("--"));
  Command* chosen = nullptr;
  try {
    app.parse(dashes - argv, argv);
    if (app.get_subcommands().empty()) throw CLI::CallForHelp();
    chosen = commands.at(app.get_subcommands().front());
    if (dashes != argv + argc) StoreVerbatim(chosen->Describe(), {dashes + 1, argv + argc});
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  return Run(*chosen, options);
}

}  // namespace
}  // namespace sonde::cli

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // all text is UTF-8, whatever the user's locale
  return sonde::cli::Main(argc, argv);
}
