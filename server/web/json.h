// Between protobuf's binary and JSON forms.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace google::protobuf {
class Descriptor;
}

namespace sonde {

// Takes snake_case and lowerCamelCase names, and refuses unknown ones. No text at all is the empty message.
absl::StatusOr<std::string> JsonToBinary(const google::protobuf::Descriptor& type, const std::string& json);

// Gives snake_case names, and prints fields that have their default value, unless they are `optional`.
absl::StatusOr<std::string> BinaryToJson(const google::protobuf::Descriptor& type, const std::string& binary);

}  // namespace sonde
