#include "cli/context.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/errors.h"
#include "cli/output.h"

namespace sonde::cli {

ServerOptions EmbeddedOptions(const std::string& store) {
  ServerOptions options;
  options.listen = "off";
  options.http_listen = "off";
  options.quiet = true;
  if (!store.empty()) options.store = store;
  return options;
}

absl::StatusOr<Client> Context::Connect() {
  if (!client_) {
    SONDE_ASSIGN_OR_RETURN(client_, options_.server.empty() ? StartEmbedded() : ConnectToNamed());
  }
  return *client_;
}

absl::StatusOr<Client> Context::ConnectToExisting() {
  const std::string store = EmbeddedOptions(options_.store).store;
  if (options_.server.empty() && store.find("://") == std::string::npos && access(store.c_str(), F_OK) != 0) {
    return absl::NotFoundError("there is no store here. Name one with --store, or its server with --server");
  }
  return Connect();
}

absl::StatusOr<Client> Context::ConnectForScratch() {
  options_.store = ":memory:";
  return Connect();
}

absl::Status Context::Print(const google::protobuf::Message& reply, absl::FunctionRef<void()> for_people) const {
  json() ? PrintJson(reply) : for_people();
  return absl::OkStatus();
}

absl::StatusOr<Client> Context::StartEmbedded() {
  SONDE_ASSIGN_OR_RETURN(embedded_, Server::Start(EmbeddedOptions(options_.store)));
  return Client(embedded_->channel());
}

// A server that has answered once is worth waiting for while it restarts. One that never has is more likely a typo.
absl::StatusOr<Client> Context::ConnectToNamed() const {
  ClientOptions impatient = options_.client;
  impatient.retry_for = {};
  impatient.timeout = std::chrono::seconds(10);
  SONDE_ASSIGN_OR_RETURN(const Client probe, Client::Connect(options_.server, impatient));
  v1::ListSessionsRequest request;
  request.set_page_size(1);
  const absl::Status status = probe.ListSessions(request).status();
  if (ErrorReason(status).empty() && (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status))) {
    return absl::UnavailableError(fmt::format(
        "cannot reach the server at {} ({}). Check that it runs and, if it has TLS, that --ca-file is its certificate, "
        "that this covers the name used, and that no certificate has expired",
        options_.server, std::string(status.message())));
  }
  return Client::Connect(options_.server, options_.client);
}

}  // namespace sonde::cli
