// What a request will cost, before it is decoded; and errors as they travel.
#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "google/rpc/status.pb.h"

namespace sonde {

// Roughly the memory that parsing `bytes` as a `type` would take. Two bytes on the wire can become hundreds, so a limit
// on a message's size alone protects nothing. It allocates nothing, and counts malformed input up to its first fault.
std::size_t DecodedBytes(const google::protobuf::Descriptor& type, std::string_view bytes);

// The refusal of a request or reply past the limit on a message's size.
absl::Status MessageTooLarge(const char* what);

// Whether the same call may succeed if it is sent again after kRetrySeconds.
bool IsRetryable(const absl::Status& status);
inline constexpr int kRetrySeconds = 1;

// An error with its ErrorInfo, BadRequest and RetryInfo.
google::rpc::Status ToRpcStatus(const absl::Status& status);

}  // namespace sonde
