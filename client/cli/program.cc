#include "cli/program.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include <chrono>
#include <fstream>
#include <map>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/errors.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/process.h"
#include "cli/results.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kParametersFile = "parameters.json";
constexpr const char* kResultFile = "result.json";
constexpr const char* kOutputFile = "stdout.log";
constexpr const char* kErrorFile = "stderr.log";
constexpr const char* kEndingFile = "ending.txt";  // absent if the program outlived us
constexpr const char* kSuccess = "exit code 0";

// The last line that is not blank, or "".
std::string LastLine(const fs::path& path) {
  constexpr std::streamoff kLongest = 1 << 20;  // a log can be of any size
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - kLongest));
  std::string tail(std::istreambuf_iterator<char>(file), {});
  absl::StripTrailingAsciiWhitespace(&tail);
  return tail.substr(tail.find_last_of("\r\n") + 1);
}

using FileTimes = std::map<std::string, fs::file_time_type>;

// The program runs elsewhere, so words that name files here must say where they are.
FileTimes AnchorFiles(std::vector<std::string>& words) {
  FileTimes anchored;
  for (std::string& word : words) {
    const bool on_path = &word == &words.front() && word.find('/') == std::string::npos;
    std::error_code no_file;
    if (on_path || word == kParametersFile || word == kResultFile || !fs::is_regular_file(word, no_file)) continue;
    if (&word != &words.front() && fs::path(word).is_relative())
      Note("All trials get the file " + fs::absolute(word).string());
    word = fs::absolute(word);
    anchored[word] = fs::last_write_time(word);
  }
  return anchored;
}

void WarnOfUnknownNames(const v1::SessionSpec& spec, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const std::size_t open = word.rfind('{');
    if (open == std::string::npos || !word.ends_with('}') || (open > 0 && word[open - 1] != '=')) continue;
    const std::string name = word.substr(open + 1, word.size() - open - 2);
    const bool plain = std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    if (plain && name != "trial_id" && FindNamed(spec.parameters(), name) == nullptr) {
      Warn("{" + name + "} is not a parameter, so the program gets it as it is");
    }
  }
}

// Keeps what an earlier attempt left, as FOLDER.1 and so on, where it cannot pass for a result.
void StartAfresh(const fs::path& folder) {
  for (int attempt = 1; fs::exists(folder); ++attempt) {
    const fs::path kept = fmt::format("{}.{}", folder.string(), attempt);
    if (!fs::exists(kept)) fs::rename(folder, kept);
  }
  fs::create_directory(folder);
}

bool StillRunning(const fs::path& folder) {
  return fs::exists(folder / kOutputFile) && !LogFile(folder / kOutputFile).TryLock();
}

// Another store can have a trial of the same id.
bool BelongsTo(const fs::path& folder, const v1::Trial& trial) {
  google::protobuf::Struct point;
  return google::protobuf::util::JsonStringToMessage(LastLine(folder / kParametersFile), &point).ok() &&
         google::protobuf::util::MessageDifferencer::Equals(point, trial.point());
}

class Program : public Experiment {
 public:
  Program(v1::Session session, ProgramOptions options)
      : session_(std::move(session)),
        options_(std::move(options)),
        shared_files_(AnchorFiles(options_.command)),
        lock_(options_.folder / ("." + absl::StrReplaceAll(options_.client_id, {{"/", "_"}}) + ".lock")) {}

  bool Claim() const { return lock_.TryLock(); }

  std::optional<v1::Result> Collect(const v1::Trial& trial) override {
    const fs::path folder = options_.folder / trial.trial_id();
    if (!BelongsTo(folder, trial) || StillRunning(folder)) return std::nullopt;
    // Unless the program is known to have succeeded, its last line may be a progress report.
    const std::string ending = LastLine(folder / kEndingFile);
    if (ending != kSuccess && !(ending.empty() && fs::exists(folder / kResultFile))) return std::nullopt;
    auto result = ReadResult(folder);
    return result.ok() ? std::optional(*std::move(result)) : std::nullopt;
  }

  absl::StatusOr<v1::Result> Run(const v1::Trial& trial) override {
    const fs::path folder = options_.folder / trial.trial_id();
    if (trial.resumed()) {
      SONDE_RETURN_IF_ERROR(AwaitEarlierRun(folder));
      if (auto result = Collect(trial)) return *std::move(result);
    }
    if (Interrupted()) return absl::CancelledError("interrupted");
    StartAfresh(folder);
    SONDE_ASSIGN_OR_RETURN(const std::string trouble, Execute(trial, folder));
    if (!trouble.empty()) return Failure(trouble, folder);
    auto result = ReadResult(folder);
    return result.ok() ? result : Failure(std::string(result.status().message()), folder);
  }

 private:
  absl::Status AwaitEarlierRun(const fs::path& folder) const {
    if (StillRunning(folder)) Note("Waiting for the program that an earlier run left going in " + folder.string());
    while (StillRunning(folder)) {
      if (Interrupted()) return absl::CancelledError("interrupted");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Words(const v1::Trial& trial) const {
    std::map<std::string, std::string> values = {{"{trial_id}", trial.trial_id()}};
    for (const auto& [name, value] : trial.point().fields()) values["{" + name + "}"] = Exact(value);
    std::vector<std::string> words = options_.command;
    for (std::string& word : words) word = absl::StrReplaceAll(word, values);
    return words;
  }

  // An output file that was left from a test by hand looks like an input. Trials that share it get each other's
  // results.
  absl::Status CheckSharedFiles() const {
    for (const auto& [path, time] : shared_files_) {
      std::error_code gone;
      if (!options_.parallel || fs::last_write_time(path, gone) == time) continue;
      return absl::FailedPreconditionError(path +
                                           " changed while trials shared it, so they stay pending. If the program "
                                           "writes it, remove it, and each trial will get its own");
    }
    return absl::OkStatus();
  }

  // Returns what went wrong, or "".
  absl::StatusOr<std::string> Execute(const v1::Trial& trial, const fs::path& folder) const {
    SONDE_RETURN_IF_ERROR(WriteFile(folder / kParametersFile, ToJson(trial.point()) + "\n"));
    const LogFile output(folder / kOutputFile);
    const LogFile errors(folder / kErrorFile);
    output.TryLock();
    const Process process{Words(trial),
                          folder,
                          {"SONDE_SESSION_ID=" + session_.session_id(), "SONDE_TRIAL_ID=" + trial.trial_id(),
                           "SONDE_START_FOLDER=" + fs::current_path().string(), "PWD=" + fs::absolute(folder).string()},
                          folder / kParametersFile,
                          output,
                          errors};
    const auto start = std::chrono::steady_clock::now();
    bool result_came_first = false;  // and so is not what a program writes when it is told to stop
    SONDE_ASSIGN_OR_RETURN(const std::string trouble, RunProcess(process, [&]() -> std::string {
                             if (Interrupted()) {
                               result_came_first = fs::exists(folder / kResultFile);
                               return "interrupted";
                             }
                             const std::chrono::duration<double> age = std::chrono::steady_clock::now() - start;
                             const bool late = options_.timeout_seconds && age.count() > *options_.timeout_seconds;
                             return late ? fmt::format("timed out after {} s", *options_.timeout_seconds) : "";
                           }));
    if (const absl::Status clash = CheckSharedFiles(); !clash.ok()) {
      SONDE_RETURN_IF_ERROR(WriteFile(folder / kEndingFile, "a shared file changed\n"));
      return clash;
    }
    if (!result_came_first) {
      SONDE_RETURN_IF_ERROR(WriteFile(folder / kEndingFile, (trouble.empty() ? kSuccess : trouble) + "\n"));
    }
    if (!trouble.empty() && Interrupted()) return absl::CancelledError("interrupted");
    return trouble;
  }

  absl::StatusOr<v1::Result> ReadResult(const fs::path& folder) const {
    if (fs::exists(folder / kResultFile)) {
      SONDE_ASSIGN_OR_RETURN(const std::string text, sheets::ReadFile(folder / kResultFile));
      return ParseProgramResult(session_.spec(), text);
    }
    const std::string line = LastLine(folder / kOutputFile);
    if (line.empty()) return absl::NotFoundError("the program printed nothing, and wrote no result.json");
    return ParseProgramResult(session_.spec(), line);
  }

  static v1::Result Failure(const std::string& trouble, const fs::path& folder) {
    const std::string complaint = LastLine(folder / kErrorFile).substr(0, 200);
    return TransientFailure(
        Printable(fmt::format("{}{}{} (see {})", trouble, complaint.empty() ? "" : ": ", complaint, folder.string())));
  }

  const v1::Session session_;
  ProgramOptions options_;
  const FileTimes shared_files_;
  const LogFile lock_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Experiment>> ProgramExperiment(const v1::Session& session,
                                                              const ProgramOptions& options) {
  WarnOfUnknownNames(session.spec(), options.command);
  fs::create_directories(options.folder);
  auto program = std::make_unique<Program>(session, options);
  if (!program->Claim()) {
    return absl::FailedPreconditionError("another `sonde run` is at work in " + options.folder.string() +
                                         ". To run beside it, give this one its own --client NAME");
  }
  return program;
}

}  // namespace sonde::cli
