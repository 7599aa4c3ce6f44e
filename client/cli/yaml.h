// Reads YAML, and so JSON, into protobuf messages.
#pragma once

#include <google/protobuf/message.h>
#include <yaml-cpp/yaml.h>

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace sonde::cli {

// The one document in `text`. Errors start with `source`.
absl::StatusOr<YAML::Node> ParseYaml(const std::string& source, const std::string& content);

// "min, max, step", for a message.
std::string FieldNames(const google::protobuf::Descriptor& type);

// The field's type decides what a scalar is, so the label NO stays text and 1e-6 is a number. Beyond protobuf's JSON
// form, a word alone stands for a message: `maximize` for {maximize: {}}, and `yield` for {name: yield}.
class MessageReader {
 public:
  // Sees each node that is to become a message, and returns what is left of it to read.
  using Filter = std::function<YAML::Node(const YAML::Node&, google::protobuf::Message&)>;

  explicit MessageReader(std::string source, Filter filter = {})
      : source_(std::move(source)), filter_(std::move(filter)) {}

  // An error names the line and the field.
  absl::Status Read(const YAML::Node& node, google::protobuf::Message& message, const std::string& path = "");

  // The line of each message and field that was read, by a path such as "parameters[1].continuous.min".
  const std::map<std::string, int>& lines() const { return lines_; }

 private:
  using Field = google::protobuf::FieldDescriptor;

  absl::Status ReadWord(const YAML::Node& word, google::protobuf::Message& message, const std::string& path);
  absl::Status ReadEntries(const YAML::Node& map, google::protobuf::Message& message, const std::string& path);
  absl::Status ReadField(const YAML::Node& node, google::protobuf::Message& message, const Field& field,
                         const std::string& path);
  absl::Status ReadValue(const YAML::Node& node, google::protobuf::Message& message, const Field& field,
                         const std::string& path);
  absl::Status Problem(const YAML::Node& node, const std::string& path, const std::string& problem) const;

  std::string source_;
  Filter filter_;
  std::map<std::string, int> lines_;
};

}  // namespace sonde::cli
