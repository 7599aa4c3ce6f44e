// Starts a server: for sonde-server, and for the command line's embedded one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}

namespace sonde {

// `sonde/sonde.db` in the XDG data folder.
std::string DefaultStore();

struct ServerOptions {
  std::string listen = "127.0.0.1:50051";      // "off" serves only Server::channel(); port 0 picks a free one
  std::string http_listen = "127.0.0.1:8080";  // likewise
  std::string store = DefaultStore();
  int threads = 0;     // for numerical work; 0 means one for each core
  bool quiet = false;  // log only errors

  // The rest are sonde-server's flags of the same names, which main.cc describes.
  bool verbose = false;
  std::string tls_cert;
  std::string tls_key;
  std::string client_ca;
  std::string tokens;
  std::string secrets;
  std::vector<std::string> hostnames;
  bool insecure_no_tls = false;
  bool insecure_no_token = false;
  int max_calls = 256;
  int request_memory_mib = 4096;
  int cache_mib = 1024;
  double drain_seconds = 8;
};

class Server {
 public:
  // The first call also tunes the process's allocator and BLAS for numerical work.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  // Drains calls in progress, and stops.
  ~Server();

  // Reads the tokens again, and logs the outcome. Faulty ones are left out.
  void ReloadTokens();

  // A channel that does not leave the process.
  std::shared_ptr<grpc::Channel> channel() const;
  // The ports in use, or 0 if off.
  int port() const;
  int http_port() const;

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace sonde
