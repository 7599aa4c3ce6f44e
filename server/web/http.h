// HTTP/1.1 on one connection.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rpc/access.h"
#include "web/listener.h"

namespace sonde {

struct HttpRequest {
  // Is told the body's size before it is read, and again as a chunked one grows. An error stops the reading.
  using SizeCheck = absl::FunctionRef<absl::Status(std::size_t)>;

  absl::Status syntax;  // if it is not OK, nothing else is set
  std::string method;   // HEAD arrives as GET
  std::string path;
  std::string host;
  std::string origin;
  std::string content_type;
  Caller caller;
  // The body stays on the wire until this is called, so that a refused request costs nothing.
  std::function<absl::StatusOr<std::string>(SizeCheck)> read_body;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

// Answers requests until the peer leaves, falls silent, or sends what cannot be followed.
void ServeHttp(Connection& connection, absl::FunctionRef<HttpResponse(const HttpRequest&)> answer);

}  // namespace sonde
