#include "rpc/address.h"

#include <arpa/inet.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"

namespace sonde {

absl::StatusOr<Address> Address::Parse(const std::string& flag, const std::string& text) {
  Address address = {HostOf(text)};
  if (address.host.empty() || !absl::SimpleAtoi(text.substr(text.rfind(':') + 1), &address.port) || address.port < 0 ||
      address.port > 65535 || !absl::EqualsIgnoreCase(address.ToString(), text)) {
    return absl::InvalidArgumentError(
        absl::StrCat(flag, ": ", Quote(text), " must be HOST:PORT, such as 127.0.0.1:8080 or [::]:8080, or off"));
  }
  return address;
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

bool Address::IsLoopback() const {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && IsIpAddress(host));
}

Address Address::Reachable() const { return {host == "0.0.0.0" || host == "::" ? "localhost" : host, port}; }

std::string HostOf(const std::string& authority) {
  return absl::AsciiStrToLower(authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                                          : authority.substr(0, authority.find(':')));
}

bool IsIpAddress(const std::string& host) {
  in6_addr parsed;
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

absl::StatusOr<std::vector<std::string>> ParseHostnames(const std::vector<std::string>& given) {
  std::vector<std::string> names =
      absl::StrSplit(absl::AsciiStrToLower(absl::StrJoin(given, " ")), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  for (const std::string& name : names) {
    if (IsIpAddress(name) || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.*") == std::string::npos)
      continue;
    return absl::InvalidArgumentError("--hostnames: " + Quote(name) +
                                      " must be a host's name or address, without a port");
  }
  return names;
}

}  // namespace sonde
