// Between protobuf's binary and JSON forms.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace google::protobuf {
class Descriptor;
class Message;
}  // namespace google::protobuf

namespace sonde {

// Takes snake_case and lowerCamelCase names, and refuses unknown ones. No text at all is the empty message.
absl::StatusOr<std::string> JsonToBinary(const google::protobuf::Descriptor& type, const std::string& json);

// One line, with snake_case names. Fields that have their default value are printed, unless they are `optional`.
std::string ToJson(const google::protobuf::Message& message);

}  // namespace sonde
