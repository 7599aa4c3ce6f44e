#include "session/difference.h"

#include <fmt/core.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include "base/errors.h"

namespace sonde {
namespace {

using google::protobuf::util::MessageDifferencer;

// Keeps the first difference that it is told of.
class FirstDifference : public MessageDifferencer::Reporter {
 public:
  using Message = google::protobuf::Message;
  using Path = std::vector<MessageDifferencer::SpecificField>;

  void ReportAdded(const Message&, const Message& sent, const Path& path) override { Keep(nullptr, &sent, path); }
  void ReportDeleted(const Message& had, const Message&, const Path& path) override { Keep(&had, nullptr, path); }
  void ReportModified(const Message& had, const Message& sent, const Path& path) override { Keep(&had, &sent, path); }

  const std::string& text() const { return text_; }

 private:
  static std::string Value(const Message* parent, const MessageDifferencer::SpecificField& last, int index) {
    if (parent == nullptr) return "absent";
    if (last.field == nullptr || last.field->message_type() != nullptr) return "present";
    std::string text;
    google::protobuf::TextFormat::PrintFieldValueToString(*parent, last.field, index, &text);
    if (last.field->type() != google::protobuf::FieldDescriptor::TYPE_STRING) return text;
    const auto* reflection = parent->GetReflection();
    return Quote(index < 0 ? reflection->GetString(*parent, last.field)
                           : reflection->GetRepeatedString(*parent, last.field, index));
  }

  void Keep(const Message* had, const Message* sent, const Path& path) {
    if (!text_.empty()) return;
    text_ = "spec";
    for (const auto& step : path) {
      if (step.field == nullptr) continue;
      text_ += "." + step.field->name();
      if (step.index >= 0 && !step.field->is_map()) text_ += fmt::format("[{}]", step.index);
    }
    const auto& last = path.back();
    text_ += fmt::format(" was {} and is now {}", Value(had, last, last.index), Value(sent, last, last.new_index));
  }

  std::string text_;
};

}  // namespace

std::string Difference(v1::SessionSpec stored_spec, v1::SessionSpec sent_spec) {
  for (v1::SessionSpec* spec : {&stored_spec, &sent_spec}) {  // absent and empty mean the same
    spec->mutable_strategy();
    spec->mutable_pool();
  }
  FirstDifference first;
  MessageDifferencer differencer;
  differencer.ReportDifferencesTo(&first);
  differencer.Compare(stored_spec, sent_spec);
  return first.text();
}

}  // namespace sonde
