// A session at one version: what its log adds up to.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "session/definition.h"
#include "surrogate/fitter.h"

namespace sonde {

struct TrialEntry {
  SettingView setting() const { return SettingOf(*origin, outcome); }

  std::shared_ptr<const stored::Origin> origin;
  stored::Outcome outcome;
  absl::InlinedVector<std::int64_t, 2> versions;  // the records that changed it
  std::uint64_t nonce = 0;                        // of the first of them
  std::int64_t create_time = 0;
  std::int32_t step = -1;  // see Campaign::steps
  std::int32_t row = -1;   // its rank among the trials in the order in which they first got a value
};

// Copies share their trials, in chunks that are copied when changed. So a writer works on a cheap copy, while readers
// keep the version that they hold, without a lock.
class Ledger {
 public:
  // Adds the next record, which is trusted, and takes its trials. `definition` is the record's, if it is at hand.
  absl::Status Apply(stored::Record& record, std::shared_ptr<const Definition> definition = nullptr);

  std::int64_t version() const { return version_; }
  // Needs a version above 0.
  const Definition& definition() const { return *definition_; }
  bool SharesDefinition(const Ledger& other) const { return definition_ == other.definition_; }
  const Checkpoints& checkpoints() const { return *checkpoints_; }
  std::int64_t create_time() const { return create_time_; }
  const stored::Progress& progress() const { return progress_; }
  // Pending, completed and infeasible trials.
  std::int64_t spent() const;
  // In memory, roughly.
  std::size_t bytes() const { return bytes_ + (definition_ ? definition_->bytes : 0); }

  TrialIndex size() const { return size_; }
  const TrialEntry& operator[](TrialIndex index) const { return *chunks_[index / kChunk]->trials[index % kChunk]; }
  std::string IdOf(TrialIndex index) const;
  std::optional<TrialIndex> Find(const std::string& trial_id) const;

  // The first trial from `start` on that changed after `version`, or size().
  TrialIndex NextChanged(TrialIndex start, std::int64_t version) const;
  // The pending trials whose lease has ended.
  std::vector<TrialIndex> Overdue(std::int64_t now) const;

  // The pending trials that can be run in today's space, and not in `next`.
  std::vector<TrialIndex> StrandedBy(const Space& next) const;
  // Whether an update has ruled out the trial's setting while it was pending.
  bool IsStranded(TrialIndex index) const;

  // What a Campaign needs to know of the log.
  struct Tally {
    // Records that changed something. Expiries are left out, since how many records they take depends on when reads
    // noticed them.
    std::uint64_t writes = 0;
    std::int32_t steps = 0;
    std::int32_t opening = 0;
    std::int32_t rows = 0;
    std::int64_t last_suggestion = 0;  // a version
  };
  const Tally& tally() const { return tally_; }

 private:
  static constexpr TrialIndex kChunk = 128;
  struct Chunk {
    std::vector<std::shared_ptr<const TrialEntry>> trials;
    std::int64_t version = 0;  // of its last change
  };

  TrialEntry Begin(const stored::Record& record, stored::Origin& origin);
  void Put(TrialIndex index, TrialEntry trial);
  void Count(TrialIndex index, int sign);

  std::int64_t version_ = 0;
  std::int64_t create_time_ = 0;
  std::shared_ptr<const Definition> definition_;
  std::shared_ptr<const Checkpoints> checkpoints_ = std::make_shared<Checkpoints>();
  std::vector<std::shared_ptr<Chunk>> chunks_;
  TrialIndex size_ = 0;
  absl::btree_set<std::pair<std::int64_t, TrialIndex>> leases_;  // of pending trials, by their end
  absl::btree_set<TrialIndex> once_stranded_;
  stored::Progress progress_;
  Tally tally_;
  std::size_t bytes_ = 0;
};

}  // namespace sonde
