// A private PostgreSQL server.
#pragma once

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <thread>

#include "base/argv.h"
#include "support/testing.h"

namespace sonde::test {

// It listens only on a socket in its own folder, and dies with the thread that started it.
class PostgresServer {
 public:
  PostgresServer() {
    if (getuid() == 0) {  // PostgreSQL refuses to run as root
      const passwd* nobody = getpwnam("nobody");
      user_ = nobody->pw_uid;
      group_ = nobody->pw_gid;
      if (chown(folder_.path().c_str(), user_, group_) != 0) throw std::runtime_error("cannot give away a folder");
    }
    Run({"initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=sonde", "data"});
    Start();
  }
  PostgresServer(const PostgresServer&) = delete;
  ~PostgresServer() { Crash(); }

  void Start() {
    server_ = Spawn({"postgres", "-D", "data", "-k", folder_.path(), "-p", "5432", "-c", "listen_addresses=", "-c",
                     "shared_buffers=16MB"});
    while (!Succeeds(Spawn({"pg_isready", "--quiet", "--dbname", Url("postgres")}))) {
      if (waitpid(server_, nullptr, WNOHANG) != 0) Fail("postgres");
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }

  // Stops it without a checkpoint, so that the next start recovers from its log.
  void Crash() {
    if (server_ == 0) return;
    kill(server_, SIGQUIT);
    waitpid(std::exchange(server_, 0), nullptr, 0);
  }

  // The URL of a new, empty database.
  std::string NewDatabase() {
    const std::string name = "test" + std::to_string(++databases_);
    Sql(Url("postgres"), "CREATE DATABASE " + name);
    return Url(name);
  }

  void Sql(const std::string& url, const std::string& sql) const { Run({"psql", "-X", "--dbname", url, "-c", sql}); }

  // The processes that serve sonde's connections.
  std::vector<pid_t> Backends() const {
    Sql(Url("postgres"), "\\copy (SELECT pid FROM pg_stat_activity WHERE application_name = 'sonde') TO pids");
    std::ifstream pids(folder_ / "pids");
    return {std::istream_iterator<pid_t>(pids), {}};
  }

  // Runs one of PostgreSQL's programs in the server's folder, and throws if it fails.
  void Run(const std::vector<std::string>& command) const {
    if (!Succeeds(Spawn(command))) Fail(command[0]);
  }

 private:
  std::string Url(const std::string& database) const {
    return "postgresql:///" + database + "?user=sonde&port=5432&host=" + folder_.path().string();
  }

  // Debian keeps them off the path.
  static std::string Find(const std::string& program) {
    glob_t found{};
    const bool any = glob(("/usr/lib/postgresql/*/bin/" + program).c_str(), 0, nullptr, &found) == 0;
    std::string path = any ? found.gl_pathv[found.gl_pathc - 1] : program;
    globfree(&found);
    return path;
  }

  pid_t Spawn(std::vector<std::string> command) const {
    command[0] = Find(command[0]);
    const std::vector<char*> arguments = Pointers(command);
    const pid_t child = fork();
    if (child < 0) throw std::runtime_error("cannot fork");
    if (child > 0) return child;
    if (user_ != getuid() && (setgroups(0, nullptr) != 0 || setgid(group_) != 0 || setuid(user_) != 0)) _exit(126);
    prctl(PR_SET_PDEATHSIG, SIGQUIT);
    if (chdir(folder_.path().c_str()) != 0) _exit(126);
    dup2(open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }

  static bool Succeeds(pid_t child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  [[noreturn]] void Fail(const std::string& program) const {
    std::ostringstream log;
    log << std::ifstream(folder_ / "log").rdbuf();
    throw std::runtime_error(program + " failed; is PostgreSQL installed?\n" + log.str());
  }

  TempDir folder_;
  uid_t user_ = getuid();
  gid_t group_ = getgid();
  pid_t server_ = 0;
  int databases_ = 0;
};

}  // namespace sonde::test
