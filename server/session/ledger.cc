#include "session/ledger.h"

#include <charconv>

#include "absl/strings/str_cat.h"

namespace sonde {
namespace {

// The objects, the allocator's overhead, and an entry in each of the writer's indexes.
std::size_t BytesOfTrial(const TrialEntry& trial) {
  return sizeof(TrialEntry) + sizeof(stored::Origin) + 160 + trial.origin->ByteSizeLong() +
         trial.outcome.ByteSizeLong() + (trial.origin->has_explanation() ? sizeof(v1::Explanation) + 64 : 0) +
         128 * trial.outcome.metadata_size();
}

void AddToCounts(v1::Session::Counts& counts, const stored::Outcome& outcome, int sign) {
  if (outcome.excluded()) counts.set_excluded(counts.excluded() + sign);
  switch (outcome.state()) {
    case v1::Trial::PENDING:
      return counts.set_pending(counts.pending() + sign);
    case v1::Trial::COMPLETED:
      return counts.set_completed(counts.completed() + sign);
    case v1::Trial::INFEASIBLE:
      return counts.set_infeasible(counts.infeasible() + sign);
    case v1::Trial::FAILED:
      return counts.set_failed(counts.failed() + sign);
    case v1::Trial::ABANDONED:
      return counts.set_abandoned(counts.abandoned() + sign);
    default:
      return counts.set_expired(counts.expired() + sign);
  }
}

}  // namespace

absl::Status Ledger::Apply(stored::Record& record, std::shared_ptr<const Definition> definition) {
  if (record.has_definition()) {
    if (!definition) {
      SONDE_ASSIGN_OR_RETURN(definition, Definition::Load(record.definition(), definition_.get()));
    }
    for (const TrialIndex index : StrandedBy(definition->space)) once_stranded_.insert(index);
    definition_ = std::move(definition);
  }
  if (++version_ == 1) create_time_ = record.time();

  bool wrote = record.has_definition();
  bool stepped = false;
  for (stored::Change& change : *record.mutable_changes()) {
    wrote |= change.outcome().state() != v1::Trial::EXPIRED;
    stepped |= change.origin().explanation().source() == v1::Explanation::STRATEGY;
    TrialEntry trial = change.has_origin() ? Begin(record, *change.mutable_origin()) : (*this)[change.trial()];
    trial.outcome = std::move(*change.mutable_outcome());
    trial.versions.push_back(version_);
    if (trial.row < 0 && HasValue(trial.outcome)) trial.row = tally_.rows++;
    Put(change.trial(), std::move(trial));
  }
  tally_.writes += wrote ? 1 : 0;
  tally_.steps += stepped ? 1 : 0;

  if (!record.checkpoints().empty()) {
    auto checkpoints = std::make_shared<Checkpoints>(*checkpoints_);
    for (auto& [name, checkpoint] : *record.mutable_checkpoints()) (*checkpoints)[name] = std::move(checkpoint);
    checkpoints_ = std::move(checkpoints);
  }

  progress_.set_time(record.time());
  progress_.set_has_values(tally_.rows > 0);
  progress_.mutable_counts();
  progress_.clear_next_expiry();
  if (!leases_.empty()) progress_.set_next_expiry(leases_.begin()->first);
  return absl::OkStatus();
}

TrialEntry Ledger::Begin(const stored::Record& record, stored::Origin& origin) {
  const v1::Explanation::Source source = origin.explanation().source();
  if (origin.has_explanation()) tally_.last_suggestion = version_;
  if (source == v1::Explanation::OPENING) ++tally_.opening;
  return {.origin = std::make_shared<const stored::Origin>(std::move(origin)),
          .nonce = record.nonce(),
          .create_time = record.time(),
          .step = source == v1::Explanation::STRATEGY ? tally_.steps : -1};
}

void Ledger::Put(TrialIndex index, TrialEntry trial) {
  if (index < size_) Count(index, -1);
  if (index / kChunk == chunks_.size()) chunks_.push_back(std::make_shared<Chunk>());
  std::shared_ptr<Chunk>& chunk = chunks_[index / kChunk];
  if (chunk.use_count() > 1) chunk = std::make_shared<Chunk>(*chunk);
  if (index == size_) {
    chunk->trials.emplace_back();
    ++size_;
  }
  chunk->trials[index % kChunk] = std::make_shared<const TrialEntry>(std::move(trial));
  chunk->version = version_;
  Count(index, 1);
}

// Adds a trial to the running totals, or takes it out of them.
void Ledger::Count(TrialIndex index, int sign) {
  const TrialEntry& trial = (*this)[index];
  AddToCounts(*progress_.mutable_counts(), trial.outcome, sign);
  bytes_ += sign * BytesOfTrial(trial);
  if (trial.outcome.state() != v1::Trial::PENDING || !trial.outcome.has_expire_time()) return;
  if (sign > 0) {
    leases_.emplace(trial.outcome.expire_time(), index);
  } else {
    leases_.erase({trial.outcome.expire_time(), index});
  }
}

std::int64_t Ledger::spent() const {
  const v1::Session::Counts& counts = progress_.counts();
  return static_cast<std::int64_t>(counts.pending() + counts.completed() + counts.infeasible());
}

std::string Ledger::IdOf(TrialIndex index) const { return absl::StrCat(index + 1, "-", Letters((*this)[index].nonce)); }

std::optional<TrialIndex> Ledger::Find(const std::string& trial_id) const {
  TrialIndex number = 0;
  std::from_chars(trial_id.data(), trial_id.data() + trial_id.size(), number);
  if (number < 1 || number > size_ || IdOf(number - 1) != trial_id) return std::nullopt;
  return number - 1;
}

TrialIndex Ledger::NextChanged(TrialIndex start, std::int64_t version) const {
  while (start < size_) {
    if (chunks_[start / kChunk]->version <= version) {
      start += kChunk - start % kChunk;
    } else if ((*this)[start].versions.back() <= version) {
      ++start;
    } else {
      return start;
    }
  }
  return size_;
}

std::vector<TrialIndex> Ledger::Overdue(std::int64_t now) const {
  std::vector<TrialIndex> overdue;
  for (auto lease = leases_.begin(); lease != leases_.end() && lease->first <= now; ++lease) {
    overdue.push_back(lease->second);
  }
  return overdue;
}

std::vector<TrialIndex> Ledger::StrandedBy(const Space& next) const {
  std::vector<TrialIndex> stranded;
  for (TrialIndex i = 0; i < size_; ++i) {
    if ((*this)[i].outcome.state() != v1::Trial::PENDING) continue;
    const RowVector setting = (*this)[i].setting();
    if (!next.Objection(setting).empty() && definition_->space.Objection(setting).empty()) stranded.push_back(i);
  }
  return stranded;
}

bool Ledger::IsStranded(TrialIndex index) const {
  return once_stranded_.contains(index) && !definition_->space.Objection((*this)[index].setting()).empty();
}

}  // namespace sonde
