#include "session/draft.h"

#include <fmt/core.h>

#include "base/limits.h"

namespace sonde {

Draft::Draft(const Ledger& ledger, TrialHints& hints, std::int64_t now)
    : ledger_(ledger), hints_(hints), size_(ledger.size()) {
  record_.set_nonce(Nonce());
  record_.set_time(now);
  for (TrialIndex i = 0; (i = ledger.NextChanged(i, hints.version)) < size_; ++i) Hint(i);
  hints.version = ledger.version();
}

const stored::Origin& Draft::origin(TrialIndex index) const {
  return index < ledger_.size() ? *ledger_[index].origin : changes_.at(index)->origin();
}

const stored::Outcome& Draft::outcome(TrialIndex index) const {
  const auto found = changes_.find(index);
  return found == changes_.end() ? ledger_[index].outcome : found->second->outcome();
}

std::optional<TrialIndex> Draft::FindSetting(const Eigen::Ref<const RowVector>& setting) {
  const auto found = hints_.by_setting.find(HashOfSetting(setting));
  if (found == hints_.by_setting.end() || found->second >= size_) return std::nullopt;
  const TrialIndex index = found->second;
  if (!IsSpent(outcome(index).state()) || SettingOf(origin(index), outcome(index)) != setting) return std::nullopt;
  return index;
}

std::optional<TrialIndex> Draft::FindKey(const std::string& import_key) {
  const auto found = hints_.by_key.find(import_key);
  if (found == hints_.by_key.end() || found->second >= size_) return std::nullopt;
  return origin(found->second).import_key() == import_key ? std::optional(found->second) : std::nullopt;
}

TrialIndex Draft::Add(stored::Origin origin, stored::Outcome outcome) {
  const TrialIndex index = size_++;
  stored::Change& change = *(changes_[index] = record_.add_changes());
  change.set_trial(index);
  *change.mutable_origin() = std::move(origin);
  *change.mutable_outcome() = std::move(outcome);
  Hint(index);
  return index;
}

void Draft::Set(TrialIndex index, stored::Outcome outcome) {
  if (outcome.SerializeAsString() == this->outcome(index).SerializeAsString()) return;
  stored::Change*& change = changes_[index];
  if (change == nullptr) change = record_.add_changes();
  change->set_trial(index);
  *change->mutable_outcome() = std::move(outcome);
  Hint(index);
}

void Draft::Hint(TrialIndex index) {
  const stored::Origin& first = origin(index);
  if (!first.import_key().empty()) hints_.by_key[first.import_key()] = index;
  const SettingView setting = SettingOf(first, outcome(index));
  if (IsSpent(outcome(index).state()) && !FindSetting(setting)) hints_.by_setting[HashOfSetting(setting)] = index;
}

absl::Status CheckCapacity(std::int64_t trials, const Definition& definition) {
  const std::int64_t most = std::min(limits::kTrialsPerSession, limits::kSessionCells / definition.width());
  if (trials <= most) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, "LIMIT_EXCEEDED",
               fmt::format("the session would have {} trials, and the most with its parameters and responses is {}; "
                           "its pending trials can still be reported",
                           trials, most));
}

}  // namespace sonde
