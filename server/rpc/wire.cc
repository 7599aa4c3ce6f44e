#include "rpc/wire.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "base/errors.h"
#include "base/limits.h"
#include "google/rpc/error_details.pb.h"

namespace sonde {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// An object's own members, its allocation and the pointer to it.
constexpr std::size_t kObjectBytes = 48;
// Clients drop a status whose trailers pass 8 KiB, and the message is in them twice, escaped.
constexpr std::size_t kMaxMessageBytes = 1400;

std::size_t EmptyBytes(const Descriptor& type) {
  std::size_t bytes = kObjectBytes;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (field.real_containing_oneof() == nullptr) bytes += field.is_map() ? 96 : field.is_repeated() ? 24 : 8;
  }
  return bytes;
}

std::size_t MessageBytes(const Descriptor& type, CodedInputStream& input) {
  std::size_t bytes = EmptyBytes(type);
  while (const std::uint32_t tag = input.ReadTag()) {
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    const bool delimited = WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    if (delimited && field != nullptr && field->message_type() != nullptr) {
      int length = 0;
      if (!input.ReadVarintSizeAsInt(&length)) break;
      const auto [limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(length);
      if (depth_left < 0) break;
      bytes += MessageBytes(*field->message_type(), input);
      if (!input.DecrementRecursionDepthAndPopLimit(limit)) break;
      continue;
    }
    const int start = input.CurrentPosition();
    if (!WireFormatLite::SkipField(&input, tag)) break;
    const std::size_t length = input.CurrentPosition() - start;
    const bool as_is = field != nullptr && (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING ||
                                            field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE);
    // Packed integers widen, and an unknown group holds an object for each of its fields.
    const std::size_t growth = as_is ? 1 : delimited ? 8 : kObjectBytes;
    bytes += length * growth + (delimited ? kObjectBytes : 0);
  }
  return bytes;
}

// A message may quote a header or a body, in any encoding or cut in mid-character, and protobuf's strings are UTF-8.
std::string Sendable(absl::string_view message) {
  std::string text(message.substr(0, kMaxMessageBytes));
  google::protobuf::internal::UTF8CoerceToStructurallyValid(text, text.data(), '?');
  return message.size() > kMaxMessageBytes ? text + "..." : text;
}

}  // namespace

std::size_t DecodedBytes(const Descriptor& type, std::string_view bytes) {
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return MessageBytes(type, input);
}

absl::Status MessageTooLarge(const char* what) {
  return Error(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED",
               fmt::format("the {} is larger than {} MiB, the most for one message; split the call", what,
                           limits::kMessageBytes >> 20));
}

bool IsRetryable(const absl::Status& status) { return absl::IsUnavailable(status) || ReasonOf(status) == "OVERLOADED"; }

google::rpc::Status ToRpcStatus(const absl::Status& status) {
  google::rpc::Status result;
  result.set_code(status.raw_code());
  result.set_message(Sendable(status.message()));

  google::rpc::ErrorInfo info;
  const std::string reason = ReasonOf(status);
  info.set_reason(reason.empty() ? absl::StatusCodeToString(status.code()) : reason);
  info.set_domain("sonde");
  result.add_details()->PackFrom(info);

  google::rpc::BadRequest bad;
  for (const auto& [field, problem] : ViolationsOf(status)) {
    auto& violation = *bad.add_field_violations();
    violation.set_field(Sendable(field));
    violation.set_description(Sendable(problem));
  }
  if (bad.field_violations_size() > 0) result.add_details()->PackFrom(bad);

  if (IsRetryable(status)) {
    google::rpc::RetryInfo retry;
    retry.mutable_retry_delay()->set_seconds(kRetrySeconds);
    result.add_details()->PackFrom(retry);
  }
  return result;
}

}  // namespace sonde
