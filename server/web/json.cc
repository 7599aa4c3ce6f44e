#include "web/json.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <charconv>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/errors.h"

namespace sonde {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

absl::Status NotJson(const pb::Descriptor& type, const std::string& why) {
  return Error(absl::StatusCode::kInvalidArgument, "MALFORMED_REQUEST",
               absl::StrCat("the body is not a ", type.name(), " in JSON: ", why));
}

// What protobuf's parser would take but must not. It drops a null from a list, which shifts all that follows, and
// JavaScript and pandas write NaN as null. It nests lists until the stack overflows.
std::optional<std::string> FindHazard(const std::string& json) {
  constexpr int kMaxDepth = 32;
  int depth = 0;
  char previous = 0;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') {
      while (++i < json.size() && json[i] != '"') i += json[i] == '\\';
    }
    depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > kMaxDepth) return absl::StrCat("it nests more than ", kMaxDepth, " deep at byte ", i);
    if (c == '\'') return absl::StrCat("a single quote at byte ", i, "; text takes double quotes");
    if (c == 'n' && (previous == '[' || previous == ',') && json.compare(i, 4, "null") == 0) {
      return absl::StrCat("a list has null at byte ", i, "; a series declares what is missing in `gaps`");
    }
    if (!absl::ascii_isspace(c)) previous = c;
  }
  return std::nullopt;
}

// Asked for default values, protobuf's own printer first builds a tree that takes 300 bytes for each number, which is
// gigabytes for a large posterior. So it gets only the small well-known types, and the tests compare the two.
class Printer {
 public:
  explicit Printer(std::string& out) : out_(out) {}

  void Print(const pb::Message& message) {
    const pb::Descriptor& type = *message.GetDescriptor();
    if (&type == pb::Struct::descriptor()) return PrintField(message, *type.field(0));
    if (&type == pb::Value::descriptor()) {
      const auto& value = static_cast<const pb::Value&>(message);
      if (value.has_number_value()) return PrintNumber(value.number_value());
      if (value.has_string_value()) return PrintText(value.string_value());
    }
    if (type.file()->package() == "google.protobuf") return PrintWellKnown(message);

    out_ += '{';
    for (int i = 0; i < type.field_count(); ++i) {
      const Field& field = *type.field(i);
      if (field.has_presence() && !message.GetReflection()->HasField(message, &field)) continue;
      absl::StrAppend(&out_, out_.back() == '{' ? "\"" : ",\"", field.name(), "\":");
      PrintField(message, field);
    }
    out_ += '}';
  }

 private:
  void PrintField(const pb::Message& message, const Field& field) {
    if (!field.is_repeated()) return PrintItem(message, field, -1);
    out_ += field.is_map() ? '{' : '[';
    for (int i = 0, size = message.GetReflection()->FieldSize(message, &field); i < size; ++i) {
      if (i > 0) out_ += ',';
      if (field.is_map()) {
        const pb::Message& entry = message.GetReflection()->GetRepeatedMessage(message, &field, i);
        PrintItem(entry, *field.message_type()->map_key(), -1);  // the API's keys are all strings
        out_ += ':';
        PrintItem(entry, *field.message_type()->map_value(), -1);
      } else {
        PrintItem(message, field, i);
      }
    }
    out_ += field.is_map() ? '}' : ']';
  }

  // `index` is negative for a field that is not repeated.
  void PrintItem(const pb::Message& message, const Field& field, int index) {
    const pb::Reflection& access = *message.GetReflection();
#define SONDE_ITEM(Type) \
  (index < 0 ? access.Get##Type(message, &field) : access.GetRepeated##Type(message, &field, index))
    switch (field.cpp_type()) {
      case Field::CPPTYPE_DOUBLE:
        return PrintNumber(SONDE_ITEM(Double));
      case Field::CPPTYPE_FLOAT:
        return PrintNumber(SONDE_ITEM(Float));
      case Field::CPPTYPE_INT32:
        return absl::StrAppend(&out_, SONDE_ITEM(Int32));
      case Field::CPPTYPE_UINT32:
        return absl::StrAppend(&out_, SONDE_ITEM(UInt32));
      case Field::CPPTYPE_INT64:
        return PrintText(absl::StrCat(SONDE_ITEM(Int64)));
      case Field::CPPTYPE_UINT64:
        return PrintText(absl::StrCat(SONDE_ITEM(UInt64)));
      case Field::CPPTYPE_BOOL:
        return absl::StrAppend(&out_, SONDE_ITEM(Bool) ? "true" : "false");
      case Field::CPPTYPE_ENUM:
        return PrintText(SONDE_ITEM(Enum)->name());
      case Field::CPPTYPE_STRING:
        return PrintText(field.type() == Field::TYPE_BYTES ? absl::Base64Escape(SONDE_ITEM(String))
                                                           : SONDE_ITEM(String));
      case Field::CPPTYPE_MESSAGE:
        return Print(SONDE_ITEM(Message));
    }
#undef SONDE_ITEM
  }

  void PrintNumber(double number) {
    if (!std::isfinite(number)) return PrintText(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    // The shortest text that reads back exactly, but no exponent on a whole number, so that it reads as an integer.
    const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
    char text[32];
    out_.append(text, whole ? std::to_chars(text, std::end(text), number, std::chars_format::fixed).ptr
                            : std::to_chars(text, std::end(text), number, std::chars_format::general).ptr);
  }

  void PrintText(const std::string& text) {
    out_ += '"';
    for (const char c : text) {
      if (c == '"' || c == '\\') out_ += '\\';
      if (absl::ascii_iscntrl(c)) {
        absl::StrAppend(&out_, "\\u", absl::Hex(c, absl::kZeroPad4));
      } else {
        out_ += c;
      }
    }
    out_ += '"';
  }

  void PrintWellKnown(const pb::Message& message) {
    pb::util::JsonPrintOptions options;
    options.preserve_proto_field_names = true;
    std::string json;
    out_ += pb::util::MessageToJsonString(message, &json, options).ok() && !json.empty() ? json : "null";
  }

  std::string& out_;
};

}  // namespace

absl::StatusOr<std::string> JsonToBinary(const pb::Descriptor& type, const std::string& json) {
  static pb::util::TypeResolver* const resolver =
      pb::util::NewTypeResolverForDescriptorPool("type.googleapis.com", pb::DescriptorPool::generated_pool());
  std::string binary;
  if (json.empty()) return binary;
  if (const auto hazard = FindHazard(json)) return NotJson(type, *hazard);
  const auto status = pb::util::JsonToBinaryString(resolver, "type.googleapis.com/" + type.full_name(), json, &binary);
  if (!status.ok()) return NotJson(type, std::string(status.message()));
  return binary;
}

std::string ToJson(const pb::Message& message) {
  std::string json;
  Printer(json).Print(message);
  json += '\n';
  return json;
}

}  // namespace sonde
