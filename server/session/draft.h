// A record in the making.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "session/ledger.h"

namespace sonde {

// Finds trials by setting and by import key. Entries are hints, which Draft checks before use, so those of a write
// that was refused need no undoing.
struct TrialHints {
  std::int64_t version = 0;  // of the last record that they cover
  absl::flat_hash_map<std::size_t, TrialIndex> by_setting;
  absl::flat_hash_map<std::string, TrialIndex> by_key;
};

// Shows a ledger's trials as they will be once the record is applied.
class Draft {
 public:
  Draft(const Ledger& ledger, TrialHints& hints, std::int64_t now);

  const Ledger& ledger() const { return ledger_; }
  const Definition& definition() const { return ledger_.definition(); }
  stored::Record& record() { return record_; }
  stored::Reply& reply() { return *record_.mutable_reply(); }

  TrialIndex size() const { return size_; }
  const stored::Origin& origin(TrialIndex index) const;
  const stored::Outcome& outcome(TrialIndex index) const;

  // A pending, completed or infeasible trial at this setting.
  std::optional<TrialIndex> FindSetting(const Eigen::Ref<const RowVector>& setting);
  std::optional<TrialIndex> FindKey(const std::string& import_key);

  TrialIndex Add(stored::Origin origin, stored::Outcome outcome);
  // Does nothing if the outcome is the same as before.
  void Set(TrialIndex index, stored::Outcome outcome);

  // Set with the record's definition, so that it is not built twice.
  std::shared_ptr<const Definition> new_definition;

 private:
  void Hint(TrialIndex index);

  const Ledger& ledger_;
  TrialHints& hints_;
  stored::Record record_;
  TrialIndex size_;
  absl::flat_hash_map<TrialIndex, stored::Change*> changes_;
};

// Refuses a session of so many trials.
absl::Status CheckCapacity(std::int64_t trials, const Definition& definition);

}  // namespace sonde
