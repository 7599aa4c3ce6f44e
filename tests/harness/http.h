// HTTP, through curl or by hand.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/processes.h"

namespace sonde::test {

struct Fetched {
  int status = 0;  // 0 if there was no reply
  std::string headers;
  std::string body;
};

// `options` are curl's.
Fetched Curl(const std::string& url, const std::vector<std::string>& options = {});

// Calls an RPC with JSON, or with the file that "@PATH" names. `base` is like "127.0.0.1:8080" or "https://...".
Fetched Post(const std::string& base, const std::string& method, const std::string& json,
             std::vector<std::string> options = {});

// The value of a line of /metrics, such as `sonde_ready`, or 0 if there is none.
double Metric(const ServerProcess& server, const std::string& series);

// Polls `condition`, and returns false if it stays false for two minutes.
bool Eventually(const std::function<bool()>& condition);

// A TCP connection to a server's HTTP port, for what curl would not send.
class RawHttp {
 public:
  explicit RawHttp(const ServerProcess& server);
  RawHttp(const RawHttp&) = delete;
  ~RawHttp();

  void Send(const std::string& bytes) const;
  // All that arrives until `end` has, or the server closes.
  std::string ReadUntil(const std::string& end) const;
  // Sends a call's headers, and returns the server's first answer: "100 Continue" once the call is let in. It then
  // stays in progress until its body is sent.
  std::string BeginCall(const std::string& method, std::size_t body_bytes) const;

 private:
  int socket_;
};

}  // namespace sonde::test
