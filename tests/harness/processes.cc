#include "harness/processes.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <future>
#include <optional>
#include <sstream>
#include <thread>

#include "base/argv.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

std::string TextOf(const std::string& path, std::size_t offset = 0) {
  std::ifstream file(path);
  file.seekg(offset);
  return (std::ostringstream() << file.rdbuf()).str();
}

std::string NameOf(const std::string& setting) { return setting.substr(0, setting.find('=')); }

// Adds each NAME=value of `defaults` whose name is not set yet.
void AddDefaults(std::vector<std::string>& settings, const std::vector<std::string>& defaults) {
  for (const std::string& setting : defaults) {
    const auto same = [&](const std::string& other) { return NameOf(other) == NameOf(setting); };
    if (std::none_of(settings.begin(), settings.end(), same)) settings.push_back(setting);
  }
}

// A process that dies with its parent. Linux ties that to the thread that forked, so one stays to wait for it.
class Child {
 public:
  Child(const std::vector<std::string>& command, const std::string& folder, std::vector<std::string> environment,
        const std::string& out, const std::string& err) {
    for (char** variable = environ; *variable != nullptr; ++variable) {
      if (!std::string_view(*variable).starts_with("SONDE_")) AddDefaults(environment, {*variable});
    }
    const std::vector<char*> arguments = Pointers(command);
    const std::vector<char*> variables = Pointers(environment);
    std::promise<pid_t> started;
    std::future<pid_t> pid = started.get_future();
    ended_ = std::async(std::launch::async, [&, started = std::move(started), parent = getpid()]() mutable {
      const pid_t child = fork();
      if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(open(out.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDOUT_FILENO);
        dup2(open(err.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
        if (getppid() == parent && chdir(folder.c_str()) == 0)
          execvpe(arguments[0], arguments.data(), variables.data());
        _exit(127);
      }
      started.set_value(child);
      int status = 0;
      while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
      return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    });
    pid_ = pid.get();
    if (pid_ < 0) throw std::runtime_error("cannot fork");
  }
  ~Child() { Stop(SIGKILL); }

  bool EndsWithin(std::chrono::milliseconds time) const { return ended_.wait_for(time) == std::future_status::ready; }
  int Wait() const { return ended_.get(); }
  int Stop(int signal) const {
    if (!EndsWithin({})) kill(pid_, signal);
    return Wait();
  }
  pid_t pid() const { return pid_; }

 private:
  std::shared_future<int> ended_;
  pid_t pid_ = 0;
};

// The value of `key` in a line of the log.
std::string LogField(const std::string& line, const std::string& key) {
  const std::size_t start = line.find(" " + key + "=") + key.size() + 2;
  return line.substr(start, line.find(' ', start) - start);
}

// Servers that listen everywhere are still reached on loopback.
std::string OnLoopback(const std::string& address) {
  return address == "off" ? address : "127.0.0.1" + address.substr(address.rfind(':'));
}

}  // namespace

struct ServerProcess::State {
  std::string& Flag(const std::string& name) {
    return *std::find_if(flags.begin(), flags.end(), [&](const std::string& flag) { return NameOf(flag) == name; });
  }
  std::string Value(const std::string& name) { return Flag(name).substr(name.size() + 1); }

  TempDir folder;
  std::vector<std::string> flags;
  std::optional<Child> child;
  std::optional<Client> client;
};

ServerProcess::ServerProcess(std::vector<std::string> flags) : state_(std::make_unique<State>()) {
  AddDefaults(flags, {"--listen=127.0.0.1:0", "--http_listen=127.0.0.1:0", "--store=" + state_->folder / "sonde.db"});
  state_->flags = std::move(flags);
  Start();
  state_->client = Ok(Client::Connect(address()));
}

ServerProcess::~ServerProcess() = default;

void ServerProcess::Kill() { state_->child->Stop(SIGKILL); }
int ServerProcess::Terminate() { return state_->child->Stop(SIGTERM); }

void ServerProcess::Start() {
  std::vector<std::string> command = state_->flags;
  command.insert(command.begin(), Program("sonde-server"));
  const std::string path = state_->folder / "log";
  const std::size_t earlier = log().size();
  const Child& child = state_->child.emplace(
      command, state_->folder.path(), std::vector{"XDG_DATA_HOME=" + state_->folder.path().string()}, path, path);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!child.EndsWithin(std::chrono::milliseconds(5)) && std::chrono::steady_clock::now() < deadline) {
    const std::string text = TextOf(path, earlier);
    const std::size_t found = text.find("event=serving");
    if (found == std::string::npos || !text.ends_with('\n')) continue;
    state_->Flag("--listen") = "--listen=" + LogField(text.substr(found), "grpc");
    state_->Flag("--http_listen") = "--http_listen=" + LogField(text.substr(found), "http");
    return;
  }
  throw std::runtime_error("sonde-server did not start:\n" + TextOf(path, earlier));
}

const Client& ServerProcess::client() const { return *state_->client; }
std::string ServerProcess::address() const { return OnLoopback(state_->Value("--listen")); }
std::string ServerProcess::http_address() const { return OnLoopback(state_->Value("--http_listen")); }
std::string ServerProcess::store() const { return state_->Value("--store"); }
std::string ServerProcess::log() const { return TextOf(state_->folder / "log"); }
int ServerProcess::pid() const { return state_->child->pid(); }

std::string Program(const std::string& name) { return SONDE_PROGRAMS "/" + name; }
std::string SourceDir() { return SONDE_SOURCE_DIR; }

Outcome RunProgram(const std::vector<std::string>& command, const std::string& folder,
                   const std::vector<std::string>& environment) {
  const TempDir scratch;
  const int exit_code = Child(command, folder, environment, scratch / "out", scratch / "err").Wait();
  return {exit_code, TextOf(scratch / "out"), TextOf(scratch / "err")};
}

}  // namespace sonde::test
