// Serves a Service over gRPC, with reflection and health.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "rpc/secrets.h"
#include "rpc/service.h"

namespace grpc {
class Channel;
}

namespace sonde {

class GrpcServer {
 public:
  // An empty `address` serves only channel(). `buffer_bytes` bounds the messages that are still arriving.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(Service& service, const std::string& address,
                                                           const TlsFiles& tls, std::size_t buffer_bytes);
  // Drain the service first: this gives calls only a moment to send their replies.
  ~GrpcServer();

  void SetHealthy(bool healthy);
  // For good: SetHealthy has no effect afterwards.
  void StopBeingHealthy();
  std::shared_ptr<grpc::Channel> channel() const;
  int port() const;

 private:
  struct State;
  explicit GrpcServer(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

// Sends the messages of the gRPC and protobuf libraries to our log, for the whole process.
void CaptureLibraryLogs();

}  // namespace sonde
