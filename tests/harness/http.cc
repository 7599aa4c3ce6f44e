#include "harness/http.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>
#include <thread>

namespace sonde::test {

Fetched Curl(const std::string& url, const std::vector<std::string>& options) {
  std::vector<std::string> command = {"curl",          "--disable",   "--silent",    "--noproxy",    "*",
                                      "--dump-header", "/dev/stderr", "--write-out", "%{http_code}", url};
  command.insert(command.end(), options.begin(), options.end());
  const Outcome outcome = RunProgram(command);
  if (outcome.out.size() < 3) throw std::runtime_error("curl did not run: " + outcome.err);
  const std::size_t end = outcome.out.size() - 3;
  return {std::stoi(outcome.out.substr(end)), outcome.err, outcome.out.substr(0, end)};
}

Fetched Post(const std::string& base, const std::string& method, const std::string& json,
             std::vector<std::string> options) {
  options.insert(options.end(), {"--json", json});
  return Curl(base + "/v1/" + method, options);
}

double Metric(const ServerProcess& server, const std::string& series) {
  const std::string text = Curl(server.http_address() + "/metrics").body;
  const std::size_t found = text.find("\n" + series + " ");
  return found == std::string::npos ? 0 : std::stod(text.substr(found + series.size() + 2));
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return true;
}

RawHttp::RawHttp(const ServerProcess& server) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const std::string address = server.http_address();
  const sockaddr_in peer = {
      AF_INET, htons(std::stoi(address.substr(address.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}};
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0) {
    close(socket_);
    throw std::runtime_error("cannot connect to " + address);
  }
}

RawHttp::~RawHttp() { close(socket_); }

void RawHttp::Send(const std::string& bytes) const { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

std::string RawHttp::ReadUntil(const std::string& end) const {
  std::string text;
  for (char c = 0; !text.ends_with(end) && read(socket_, &c, 1) == 1;) text += c;
  return text;
}

std::string RawHttp::BeginCall(const std::string& method, std::size_t body_bytes) const {
  Send("POST /v1/" + method + " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n" +
       "Expect: 100-continue\r\nContent-Length: " + std::to_string(body_bytes) + "\r\n\r\n");
  return ReadUntil("\r\n\r\n");
}

}  // namespace sonde::test
