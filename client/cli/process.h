// Child processes, and the locks that show whether one still lives.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonde::cli {

// A file opened for appending.
class LogFile {
 public:
  explicit LogFile(const std::filesystem::path& path);  // throws filesystem_error
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  // The lock lasts until this object and every process that inherited the file are gone.
  bool TryLock() const;
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

struct Process {
  std::vector<std::string> words;  // no shell sees them
  std::filesystem::path folder;
  std::vector<std::string> environment;  // NAME=value, beside ours
  std::filesystem::path input;
  const LogFile& output;
  const LogFile& errors;
};

// Runs the process to its end, and returns "" if it exits with 0, or else how it ended. Whenever `give_up` returns
// a reason, it stops the process and returns that. Either way, the children in its process group end with it.
absl::StatusOr<std::string> RunProcess(const Process& process, const std::function<std::string()>& give_up);

}  // namespace sonde::cli
