#include "base/errors.h"

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sonde {
namespace {

constexpr char kReasonKey[] = "sonde/reason";
constexpr char kViolationsKey[] = "sonde/violations";

// gRPC clients accept 8 KiB of trailers by default. The text travels three times (the message, percent-encoded, and
// twice in base64 details), and a client that gets more sees a transport error in place of ours.
constexpr std::size_t kMaxListedBytes = 1100;
constexpr std::size_t kMaxQuotedBytes = 60;

}  // namespace

absl::Status Error(absl::StatusCode code, const std::string& reason, const std::string& message) {
  absl::Status status(code, message);
  status.SetPayload(kReasonKey, absl::Cord(reason));
  return status;
}

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonKey).value_or(absl::Cord()));
}

std::vector<Violation> ViolationsOf(const absl::Status& status) {
  const std::string packed(status.GetPayload(kViolationsKey).value_or(absl::Cord()));
  const std::vector<std::string> parts = absl::StrSplit(packed, absl::ByChar('\0'));
  std::vector<Violation> violations;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) violations.push_back({parts[i], parts[i + 1]});
  return violations;
}

void Violations::Add(std::string field, std::string problem) {
  ++count_;
  bytes_ += field.size() + problem.size();
  if (count_ > 1 && bytes_ > kMaxListedBytes) return;
  std::erase(field, '\0');
  std::erase(problem, '\0');
  kept_.push_back({std::move(field), std::move(problem)});
}

absl::Status Violations::ToStatus(const std::string& reason) const {
  if (empty()) return absl::OkStatus();
  std::string message;
  std::string packed;
  for (const auto& [field, problem] : kept_) {
    absl::StrAppend(&message, message.empty() ? "" : "; ", field, ": ", problem);
    packed.append(field).append(1, '\0').append(problem).append(1, '\0');
  }
  if (count_ > kept_.size()) absl::StrAppend(&message, "; and ", count_ - kept_.size(), " more");
  absl::Status status = Error(absl::StatusCode::kInvalidArgument, reason, message);
  status.SetPayload(kViolationsKey, absl::Cord(packed));
  return status;
}

std::string Quote(const std::string& text) {
  std::size_t end = std::min(text.size(), kMaxQuotedBytes);
  while (end > 0 && end < text.size() && (text[end] & 0xC0) == 0x80) --end;  // keep whole UTF-8 characters
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, end)), end < text.size() ? "...\"" : "\"");
}

}  // namespace sonde
