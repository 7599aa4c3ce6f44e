// The log's messages, and the small things that every part of this layer asks of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "base/errors.h"
#include "numeric/matrix.h"
#include "sonde/log/v1/log.pb.h"

namespace sonde {

namespace stored = log::v1;

using Numbers = google::protobuf::RepeatedField<double>;
using TrialIndex = std::uint32_t;  // a trial's position in its session

// Limits of this layer, beside those of base/limits.h.
inline constexpr std::int64_t kTextBytes = 4 << 10;                   // a reason, or an import key
inline constexpr std::int64_t kMetadataBytes = 64 << 10;              // for each trial
inline constexpr std::int64_t kRequestCells = 12'000'000;             // results × (parameters + responses)
inline constexpr std::int64_t kRecordBytes = 250 << 20;               // so that a part of an export can hold any record
inline constexpr std::int64_t kLatestTime = 253'402'300'799'000'000;  // the year 9999, where timestamps end

inline double At(const Numbers& numbers, Index i) {
  return i < numbers.size() ? numbers[static_cast<int>(i)] : kAbsent;
}

inline void SetAt(Numbers& numbers, Index i, double value) {
  if (i >= numbers.size()) numbers.Resize(static_cast<int>(i) + 1, kAbsent);
  numbers[static_cast<int>(i)] = value;
}

inline bool HasValue(const stored::Outcome& outcome) {
  return std::any_of(outcome.values().begin(), outcome.values().end(), [](double value) { return !std::isnan(value); });
}

// Each item counts a little more than its text, so that their number is bounded too.
inline std::int64_t MetadataBytes(const stored::Outcome& outcome) {
  std::int64_t bytes = 0;
  for (const auto& tag : outcome.metadata()) bytes += std::ssize(tag.key()) + std::ssize(tag.value()) + 16;
  return bytes;
}

// Whether a trial in this state counts toward the budget, and keeps its setting from being suggested.
inline bool IsSpent(v1::Trial::State state) {
  return state == v1::Trial::PENDING || state == v1::Trial::COMPLETED || state == v1::Trial::INFEASIBLE;
}

using SettingView = Eigen::Map<const RowVector>;

inline SettingView ViewOf(const Numbers& numbers) { return {numbers.data(), numbers.size()}; }

// The setting really used.
inline SettingView SettingOf(const stored::Origin& origin, const stored::Outcome& outcome) {
  return ViewOf(outcome.setting().empty() ? origin.setting() : outcome.setting());
}

// Random bits that depend on no seed.
std::uint64_t Nonce();
// Eight letters that spell no word, number or date.
std::string Letters(std::uint64_t bits);
// Equal for equal settings.
std::size_t HashOfSetting(const Eigen::Ref<const RowVector>& setting);

google::protobuf::Timestamp TimestampOf(std::int64_t microseconds);

absl::Status LimitExceeded(const std::string& field, const std::string& problem);
absl::Status InvalidField(const std::string& field, const std::string& problem);
absl::Status CheckBytes(const std::string& field, const std::string& text, std::int64_t limit);

}  // namespace sonde
