#include "cli/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <future>

#include "base/argv.h"
#include "base/errors.h"

namespace sonde::cli {
namespace {

constexpr std::chrono::milliseconds kCheckEvery(20);
constexpr std::chrono::seconds kTimeToTidyUp(3);

std::vector<std::string> WithOurEnvironment(const std::vector<std::string>& added) {
  std::vector<std::string> all = added;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(added, [&](const std::string& a) { return a.starts_with(name); }))
      all.emplace_back(*entry);
  }
  return all;
}

absl::StatusOr<pid_t> Spawn(const Process& process) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, process.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, process.output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, process.errors.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, process.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);  // gRPC ignores SIGPIPE, which a child would inherit
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, process.words.front().c_str(), &actions, &attributes, Pointers(process.words).data(),
                   Pointers(WithOurEnvironment(process.environment)).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + Quote(process.words.front()));
  return pid;
}

}  // namespace

LogFile::LogFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw std::filesystem::filesystem_error("cannot open", path, {errno, std::generic_category()});
}

LogFile::~LogFile() { close(descriptor_); }

// Some cluster file systems have no locks, which must not stop a run.
bool LogFile::TryLock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

absl::StatusOr<std::string> RunProcess(const Process& process, const std::function<std::string()>& give_up) {
  SONDE_ASSIGN_OR_RETURN(const pid_t pid, Spawn(process));
  // The child is reaped last, so that its id cannot pass to another process while we signal its group.
  const std::future<void> ended = std::async(std::launch::async, [pid] {
    siginfo_t info;
    TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
  });
  std::string reason;
  while (reason.empty() && ended.wait_for(kCheckEvery) != std::future_status::ready) reason = give_up();
  if (!reason.empty()) {
    kill(-pid, SIGTERM);
    ended.wait_for(kTimeToTidyUp);
  }
  kill(-pid, SIGKILL);
  ended.wait();
  int status = 0;
  waitpid(pid, &status, 0);

  if (!reason.empty()) return reason;
  if (WIFSIGNALED(status))
    return fmt::format("killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exit code {}", WEXITSTATUS(status));
}

}  // namespace sonde::cli
