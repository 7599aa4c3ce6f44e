#include "session/records.h"

#include <fmt/core.h>

#include "absl/hash/hash.h"
#include "absl/random/random.h"

namespace sonde {
namespace {

absl::Status OneViolation(const std::string& reason, const std::string& field, const std::string& problem) {
  Violations violations;
  violations.Add(field, problem);
  return violations.ToStatus(reason);
}

}  // namespace

std::uint64_t Nonce() {
  thread_local absl::BitGen generator;
  return generator();
}

std::string Letters(std::uint64_t bits) {
  constexpr std::string_view kConsonants = "bcdfghjklmnpqrstvwxz";
  std::string letters(8, ' ');
  for (char& letter : letters) {
    letter = kConsonants[bits % kConsonants.size()];
    bits /= kConsonants.size();
  }
  return letters;
}

std::size_t HashOfSetting(const Eigen::Ref<const RowVector>& setting) {
  return absl::HashOf(absl::MakeConstSpan(setting.data(), setting.size()));
}

google::protobuf::Timestamp TimestampOf(std::int64_t microseconds) {
  google::protobuf::Timestamp timestamp;
  timestamp.set_seconds(microseconds / 1'000'000);
  timestamp.set_nanos(static_cast<std::int32_t>(microseconds % 1'000'000 * 1000));
  return timestamp;
}

absl::Status LimitExceeded(const std::string& field, const std::string& problem) {
  return OneViolation("LIMIT_EXCEEDED", field, problem);
}

absl::Status InvalidField(const std::string& field, const std::string& problem) {
  return OneViolation("INVALID_REQUEST", field, problem);
}

absl::Status CheckBytes(const std::string& field, const std::string& text, std::int64_t limit) {
  if (std::ssize(text) <= limit) return absl::OkStatus();
  return LimitExceeded(field, fmt::format("has {} bytes, and the most is {}", text.size(), limit));
}

}  // namespace sonde
