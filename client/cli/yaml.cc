#include "cli/yaml.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

std::string ValueNames(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i) names.push_back(absl::AsciiStrToLower(type.value(i)->name()));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string Child(const std::string& path, const std::string& name) { return path.empty() ? name : path + "." + name; }

// JSON escapes a character past U+FFFF as two halves, which yaml-cpp refuses. YAML's own escape takes their place.
std::string JoinSurrogates(const std::string& text) {
  static const RE2 halves(R"(\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2}))");
  std::string joined = text;
  for (int high = 0, low = 0; RE2::PartialMatch(joined, halves, RE2::Hex(&high), RE2::Hex(&low));) {
    RE2::Replace(&joined, halves, fmt::format(R"(\\U{:08x})", 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)));
  }
  return joined;
}

// Also takes 1e3 and 10.0.
template <typename Whole>
std::optional<Whole> ParseWhole(const std::string& text) {
  Whole whole = 0;
  if (absl::SimpleAtoi(text, &whole)) return whole;
  const auto number = ParseNumber(text);
  if (number && absl::SimpleAtoi(fmt::format("{}", *number), &whole)) return whole;
  return std::nullopt;
}

// Stores a scalar, or returns what it should have been.
std::string StoreScalar(const std::string& text, Message& message, const FieldDescriptor& field) {
  const auto store = [&](const auto& value, auto set, auto add, const std::string& rule) {
    if (!value) return rule;
    (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, *value);
    return std::string();
  };
  const std::string natural = "a whole number from 0 up";
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return store(ParseNumber(text), &Reflection::SetDouble, &Reflection::AddDouble, "a number such as 1.5 or 2e-6");
    case FieldDescriptor::CPPTYPE_INT64:
      return store(ParseWhole<std::int64_t>(text), &Reflection::SetInt64, &Reflection::AddInt64, "a whole number");
    case FieldDescriptor::CPPTYPE_UINT64:
      return store(ParseWhole<std::uint64_t>(text), &Reflection::SetUInt64, &Reflection::AddUInt64, natural);
    case FieldDescriptor::CPPTYPE_UINT32:
      return store(ParseWhole<std::uint32_t>(text), &Reflection::SetUInt32, &Reflection::AddUInt32, natural);
    case FieldDescriptor::CPPTYPE_BOOL: {
      bool truth = false;
      const bool valid = YAML::convert<bool>::decode(YAML::Node(text), truth);
      return store(valid ? &truth : nullptr, &Reflection::SetBool, &Reflection::AddBool, "true or false");
    }
    case FieldDescriptor::CPPTYPE_ENUM: {
      const auto* value = field.enum_type()->FindValueByName(absl::AsciiStrToUpper(text));
      return store(value != nullptr ? &value : nullptr, &Reflection::SetEnum, &Reflection::AddEnum,
                   "one of " + ValueNames(*field.enum_type()));
    }
    default:
      return store(IsUtf8(text) ? &text : nullptr, &Reflection::SetString, &Reflection::AddString, "UTF-8 text");
  }
}

}  // namespace

std::string FieldNames(const Descriptor& type) {
  std::vector<std::string> names;
  names.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names.push_back(type.field(i)->name());
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

absl::StatusOr<YAML::Node> ParseYaml(const std::string& source, const std::string& content) {
  // YAML counts a lone carriage return as a line break, but yaml-cpp does not.
  const std::string text = absl::StrReplaceAll(content, {{"\r\n", "\n"}, {"\r", "\n"}});
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(JoinSurrogates(text));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() == 1) return documents.front();
    return absl::InvalidArgumentError(source + (documents.empty() ? " is empty" : " holds more than one document"));
  } catch (const YAML::Exception& error) {
    std::vector<std::string> lines = absl::StrSplit(text, '\n');
    lines.resize(error.mark.line + 1);
    return absl::InvalidArgumentError(fmt::format("{}:{}: not valid YAML or JSON ({}) near column {} of {}", source,
                                                  lines.size(), error.msg, error.mark.column + 1,
                                                  Quote(lines.empty() ? "" : lines.back())));
  }
}

absl::Status MessageReader::Read(const YAML::Node& node, Message& message, const std::string& path) {
  lines_.emplace(path, node.Mark().line + 1);
  const YAML::Node rest = filter_ ? filter_(node, message) : node;
  if (rest.IsNull()) return absl::OkStatus();
  if (rest.IsScalar()) return ReadWord(rest, message, path);
  if (rest.IsMap()) return ReadEntries(rest, message, path);
  return Problem(node, path, "is a list, but must have fields, from: " + FieldNames(*message.GetDescriptor()));
}

absl::Status MessageReader::ReadWord(const YAML::Node& word, Message& message, const std::string& path) {
  const Descriptor& type = *message.GetDescriptor();
  if (const Field* name = type.FindFieldByName("name")) return ReadValue(word, message, *name, path);
  const Field* field = type.FindFieldByName(word.Scalar());
  if (field == nullptr || field->message_type() == nullptr || field->is_repeated()) {
    return Problem(word, path,
                   fmt::format("is {}, but must have fields, from: {}", Quote(word.Scalar()), FieldNames(type)));
  }
  message.GetReflection()->MutableMessage(&message, field);
  return absl::OkStatus();
}

absl::Status MessageReader::ReadEntries(const YAML::Node& map, Message& message, const std::string& path) {
  const Descriptor& type = *message.GetDescriptor();
  std::set<const Field*> seen;
  for (const auto& entry : map) {
    const std::string& key = entry.first.Scalar();
    const Field* field = type.FindFieldByName(key);
    if (field == nullptr) field = type.FindFieldByCamelcaseName(key);
    if (field == nullptr) {
      return Problem(entry.first, path,
                     fmt::format("has no field {}; its fields are: {}", Quote(key), FieldNames(type)));
    }
    if (!seen.insert(field).second) return Problem(entry.first, path, "has " + key + " twice");
    const auto* choice = field->real_containing_oneof();
    if (const Field* rival = choice ? message.GetReflection()->GetOneofFieldDescriptor(message, choice) : nullptr) {
      return Problem(entry.first, path, fmt::format("has both {} and {}, but takes only one", rival->name(), key));
    }
    const std::string child = Child(path, field->name());
    lines_[child] = entry.first.Mark().line + 1;
    SONDE_RETURN_IF_ERROR(ReadField(entry.second, message, *field, child));
  }
  return absl::OkStatus();
}

absl::Status MessageReader::ReadField(const YAML::Node& node, Message& message, const Field& field,
                                      const std::string& path) {
  if (!field.is_repeated()) return ReadValue(node, message, field, path);
  if (node.IsNull()) return absl::OkStatus();
  if (field.is_map()) {
    if (!node.IsMap()) return Problem(node, path, "must give values by name, as in {a: 1, b: 2}");
    std::set<std::string> keys;
    for (const auto& entry : node) {
      const std::string& key = entry.first.Scalar();
      if (!keys.insert(key).second) return Problem(entry.first, path, "has " + Quote(key) + " twice");
      Message& pair = *message.GetReflection()->AddMessage(&message, &field);
      SONDE_RETURN_IF_ERROR(ReadValue(entry.first, pair, *field.message_type()->map_key(), path));
      SONDE_RETURN_IF_ERROR(ReadValue(entry.second, pair, *field.message_type()->map_value(), Child(path, key)));
    }
    return absl::OkStatus();
  }
  if (!node.IsSequence()) return Problem(node, path, "must be a list, as in [a, b]");
  int index = 0;
  for (const YAML::Node& item : node) {
    SONDE_RETURN_IF_ERROR(ReadValue(item, message, field, fmt::format("{}[{}]", path, index++)));
  }
  return absl::OkStatus();
}

absl::Status MessageReader::ReadValue(const YAML::Node& node, Message& message, const Field& field,
                                      const std::string& path) {
  const Reflection& reflection = *message.GetReflection();
  if (field.message_type() != nullptr) {
    return Read(
        node,
        *(field.is_repeated() ? reflection.AddMessage(&message, &field) : reflection.MutableMessage(&message, &field)),
        path);
  }
  if (node.IsNull() && !field.is_repeated()) return absl::OkStatus();
  if (node.IsNull()) return Problem(node, path, "has no value; to use null or ~ as a label, put it in quotes");
  if (!node.IsScalar()) return Problem(node, path, "must be one value; put text with : [ or { in quotes");
  const std::string rule = StoreScalar(node.Scalar(), message, field);
  if (rule.empty()) return absl::OkStatus();
  return Problem(node, path, fmt::format("is {}, but must be {}", Quote(node.Scalar()), rule));
}

absl::Status MessageReader::Problem(const YAML::Node& node, const std::string& path, const std::string& problem) const {
  return absl::InvalidArgumentError(
      fmt::format("{}:{}: {} {}", source_, node.Mark().line + 1, path.empty() ? "the top level" : path, problem));
}

}  // namespace sonde::cli
