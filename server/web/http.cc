#include "web/http.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <limits>
#include <optional>

#include "base/errors.h"
#include "base/limits.h"
#include "rpc/wire.h"

namespace sonde {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using Parser = http::request_parser<http::string_body>;

constexpr std::size_t kReadBytes = 64 << 10;
constexpr std::size_t kHeaderBytes = 32 << 10;  // browsers send every cookie that any local program has set
constexpr std::chrono::seconds kHeaderTime(60);
constexpr std::chrono::seconds kBodyTime(600);

absl::Status Malformed(const beast::error_code& error) {
  return Error(absl::StatusCode::kInvalidArgument, "MALFORMED_REQUEST", "not an HTTP/1.1 request: " + error.message());
}

// Beast parses; the reading and writing are ours, since its blocking calls have no time limits.
class Exchange {
 public:
  Exchange(Connection& connection, beast::flat_buffer& input) : connection_(connection), input_(input) {
    parser_.header_limit(kHeaderBytes);
    parser_.body_limit(std::numeric_limits<std::uint64_t>::max());  // ReadBody checks it, after the credentials
  }

  // Nothing if the connection has ended.
  std::optional<HttpRequest> ReadHead() {
    connection_.LimitReading(kHeaderTime);
    while (!parser_.is_header_done()) {
      const beast::error_code error = Advance();
      if (error == http::error::partial_message) return std::nullopt;
      if (error) return HttpRequest{.syntax = Malformed(error)};
    }
    const auto& head = parser_.get();
    return HttpRequest{.method = head.method() == http::verb::head ? "GET" : std::string(head.method_string()),
                       .path = head.target().substr(0, head.target().find('?')),
                       .host = head[http::field::host],
                       .origin = head[http::field::origin],
                       .content_type = head[http::field::content_type],
                       .caller = {.transport = "http",
                                  .peer = connection_.peer(),
                                  .authorization = head[http::field::authorization],
                                  .certificate_name = connection_.CertificateName(),
                                  .gone = [this] { return connection_.PeerHasLeft(); }},
                       .read_body = [this](HttpRequest::SizeCheck check) { return ReadBody(check); }};
  }

  // True if another request may follow.
  bool Reply(const HttpResponse& response) {
    const bool keep_alive = parser_.is_done() && parser_.keep_alive();
    http::response_header<> head;
    head.result(response.status);
    head.set(http::field::content_type, response.content_type);
    head.set(http::field::content_length, std::to_string(response.body.size()));
    head.set(http::field::connection, keep_alive ? "keep-alive" : "close");
    for (const auto& [name, value] : response.headers) head.set(name, value);

    const http::fields::writer writer(head, head.version(), head.result_int());
    std::string text;
    for (const auto part : writer.get()) text.append(static_cast<const char*>(part.data()), part.size());
    return Send(text) && (parser_.get().method() == http::verb::head || Send(response.body)) && keep_alive;
  }

 private:
  absl::StatusOr<std::string> ReadBody(HttpRequest::SizeCheck check) {
    connection_.LimitReading(kBodyTime);
    std::string& body = parser_.get().body();
    bool expects_continue = beast::iequals(parser_.get()[http::field::expect], "100-continue");
    while (true) {
      const std::uint64_t size = parser_.content_length().value_or(body.size());
      if (size > limits::kMessageBytes) return MessageTooLarge("request");
      SONDE_RETURN_IF_ERROR(check(size));
      if (parser_.is_done()) return std::move(body);
      if (std::exchange(expects_continue, false)) Send("HTTP/1.1 100 Continue\r\n\r\n");
      if (const beast::error_code error = Advance()) return Malformed(error);
    }
  }

  // Parses some more of the request, reading if it must.
  beast::error_code Advance() {
    beast::error_code error = http::error::need_more;
    if (input_.size() > 0) {
      error = {};
      input_.consume(parser_.put(input_.data(), error));
    }
    if (error != http::error::need_more) return error;
    if (input_.size() > kHeaderBytes) return http::error::buffer_overflow;
    const std::size_t got = connection_.Read(input_.prepare(kReadBytes).data(), kReadBytes);
    input_.commit(got);
    return got > 0 ? beast::error_code() : http::error::partial_message;
  }

  bool Send(std::string_view text) {
    while (!text.empty()) {
      const std::size_t sent = connection_.Write(text.data(), text.size());
      if (sent == 0) return false;
      text.remove_prefix(sent);
    }
    return true;
  }

  Connection& connection_;
  beast::flat_buffer& input_;
  Parser parser_;
};

}  // namespace

void ServeHttp(Connection& connection, absl::FunctionRef<HttpResponse(const HttpRequest&)> answer) {
  beast::flat_buffer input;
  while (true) {
    Exchange exchange(connection, input);
    const std::optional<HttpRequest> request = exchange.ReadHead();
    if (!request || !exchange.Reply(answer(*request))) return;
  }
}

}  // namespace sonde
