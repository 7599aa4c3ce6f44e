// What all commands share: the options that name a server, and the connection to it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server.h"
#include "sonde/client.h"

namespace sonde::cli {

struct GlobalOptions {
  std::string server;  // host:port; if empty, an embedded server works on `store`
  std::string store;   // if empty, the default
  ClientOptions client;
  bool json = false;
};

// The options of a silent server on `store` that no other process can reach.
ServerOptions EmbeddedOptions(const std::string& store);

class Context {
 public:
  explicit Context(GlobalOptions options) : options_(std::move(options)) {}

  // A client of the named server, which must answer now, or else of an embedded one. Valid while this object is.
  absl::StatusOr<Client> Connect();

  // The same, but a local store is not created.
  absl::StatusOr<Client> ConnectToExisting();

  // The same for throwaway sessions: an embedded server keeps them in memory, not in the user's store.
  absl::StatusOr<Client> ConnectForScratch();

  // Standard output is to hold JSON and nothing else.
  bool json() const { return options_.json; }

  // Prints `reply` as JSON if that was asked for, and otherwise calls `for_people`. Returns OK, to end a command with.
  absl::Status Print(const google::protobuf::Message& reply, absl::FunctionRef<void()> for_people) const;

 private:
  absl::StatusOr<Client> ConnectToNamed() const;
  absl::StatusOr<Client> StartEmbedded();

  GlobalOptions options_;
  std::unique_ptr<Server> embedded_;
  std::optional<Client> client_;
};

}  // namespace sonde::cli
