// The real programs, as child processes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/client.h"

namespace sonde::test {

// A sonde-server on free loopback ports, with a scratch store unless `flags` name one. Throws if it does not start.
// Flags are written --name=value.
class ServerProcess {
 public:
  explicit ServerProcess(std::vector<std::string> flags = {});
  ~ServerProcess();

  void Kill();      // SIGKILL
  int Terminate();  // SIGTERM; returns the exit code
  void Start();     // again, on the same ports and store

  const Client& client() const;
  std::string address() const;
  std::string http_address() const;
  std::string store() const;
  std::string log() const;
  int pid() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct Outcome {
  int exit_code = 0;
  std::string out;
  std::string err;
};

// The path of "sonde" or "sonde-server", and the project's root.
std::string Program(const std::string& name);
std::string SourceDir();

// Runs a command to its end in `folder`, with `environment` ("NAME=value") added and no SONDE_* variable inherited.
Outcome RunProgram(const std::vector<std::string>& command, const std::string& folder = ".",
                   const std::vector<std::string>& environment = {});

}  // namespace sonde::test
