// Network addresses as people write them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonde {

struct Address {
  // `text` is HOST:PORT, with an IPv6 host in brackets. Errors name `flag`.
  static absl::StatusOr<Address> Parse(const std::string& flag, const std::string& text);

  std::string ToString() const;
  bool IsLoopback() const;
  // Where a client on this machine finds a server that listens here.
  Address Reachable() const;

  std::string host;
  int port = 0;
};

// The host of HOST or HOST:PORT, in lower case and without brackets.
std::string HostOf(const std::string& authority);

bool IsIpAddress(const std::string& host);

// The names and addresses in --hostnames, in lower case. Spaces part them as commas do.
absl::StatusOr<std::vector<std::string>> ParseHostnames(const std::vector<std::string>& given);

}  // namespace sonde
