// TCP, with or without TLS, and a thread for each connection.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "rpc/address.h"
#include "rpc/secrets.h"

struct bio_st;

namespace sonde {

// A blocking connection whose every read and write has a time limit.
class Connection {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // `stream` is an OpenSSL BIO over `socket`. Neither is owned. `silent_since` is kept at the start of the read under
  // way, or else at Time::max().
  Connection(int socket, bio_st* stream, std::string peer, std::atomic<Time>& silent_since)
      : socket_(socket), stream_(stream), peer_(std::move(peer)), silent_since_(silent_since) {}

  // Each returns the bytes moved, or 0 at the end of the stream, on an error, or after too long.
  std::size_t Read(void* data, std::size_t size);
  std::size_t Write(const void* data, std::size_t size);

  // Reads fail once this much time has passed, however steadily bytes trickle in.
  void LimitReading(std::chrono::seconds time) { deadline_ = std::chrono::steady_clock::now() + time; }

  bool PeerHasLeft() const;
  const std::string& peer() const { return peer_; }
  // The common name of a verified client certificate, or empty.
  std::string CertificateName() const;

 private:
  int socket_;
  bio_st* stream_;
  std::string peer_;
  std::atomic<Time>& silent_since_;
  Time deadline_;
};

class Listener {
 public:
  // `serve` runs on many threads at once, and the connection closes when it returns.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const Address& address, const TlsFiles& tls,
                                                         std::function<void(Connection&)> serve);
  // Gives replies on their way a moment, and then closes every connection.
  ~Listener();

  int port() const;

 private:
  struct State;
  explicit Listener(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace sonde
