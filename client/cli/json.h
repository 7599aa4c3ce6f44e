// Building JSON for output that is not a reply of the server's.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <cmath>
#include <concepts>
#include <initializer_list>
#include <ranges>
#include <string>
#include <utility>

namespace sonde::cli {

// Converts from a number (NaN is null), a text, an object, or a list of these.
struct JsonValue {
  template <typename T>
  JsonValue(const T& from) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::is_arithmetic_v<T>) {
      std::isfinite(from) ? value.set_number_value(from) : value.set_null_value({});
    } else if constexpr (std::convertible_to<T, std::string>) {
      value.set_string_value(from);
    } else if constexpr (std::ranges::range<T>) {
      google::protobuf::ListValue& list = *value.mutable_list_value();
      for (const auto& item : from) *list.add_values() = JsonValue(item).value;
    } else {
      *value.mutable_struct_value() = from;
    }
  }

  google::protobuf::Value value;
};

inline google::protobuf::Struct JsonObject(std::initializer_list<std::pair<const char*, JsonValue>> entries) {
  google::protobuf::Struct object;
  for (const auto& [name, entry] : entries) (*object.mutable_fields())[name] = entry.value;
  return object;
}

}  // namespace sonde::cli
