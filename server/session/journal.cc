#include "session/journal.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/limits.h"
#include "session/edits.h"
#include "session/render.h"

namespace sonde {
namespace {

bool IsDue(const Snapshot& snapshot, std::int64_t now) {
  const stored::Progress& progress = snapshot.ledger.progress();
  return progress.has_next_expiry() && progress.next_expiry() <= now;
}

// Outcomes that later records have replaced.
class PastOutcomes {
 public:
  PastOutcomes(Journal& journal, const Snapshot& snapshot) : journal_(journal), snapshot_(snapshot) {}

  // `version` is one at which the trial changed.
  absl::StatusOr<const stored::Outcome*> Find(TrialIndex index, std::int64_t version) {
    const TrialEntry& trial = snapshot_.ledger[index];
    if (version == trial.versions.back()) return &trial.outcome;
    auto& outcomes = read_[version];
    if (outcomes.empty()) {
      SONDE_ASSIGN_OR_RETURN(stored::Record record, journal_.ReadRecord(snapshot_, version));
      for (auto& change : *record.mutable_changes()) outcomes[change.trial()] = std::move(*change.mutable_outcome());
    }
    return &outcomes[index];
  }

 private:
  Journal& journal_;
  const Snapshot& snapshot_;
  absl::flat_hash_map<std::int64_t, absl::flat_hash_map<TrialIndex, stored::Outcome>> read_;
};

}  // namespace

absl::StatusOr<RequestKey> RequestKey::Of(const std::string& id, const google::protobuf::Message& request) {
  if (id.empty()) return RequestKey{};
  SONDE_RETURN_IF_ERROR(CheckBytes("request_id", id, limits::kNameBytes));
  std::string bytes = request.GetTypeName();
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);  // maps in order of key
    request.SerializeToCodedStream(&coded);
  }
  return RequestKey{id, Checksum(bytes)};
}

void RequestKey::Sign(stored::Record& record, const Call& call) const {
  record.set_author(call.author);
  record.set_request_id(id);
  record.set_request_checksum(checksum);
}

absl::Status SessionNotFound(const std::string& id) {
  return Error(absl::StatusCode::kNotFound, "SESSION_NOT_FOUND", "session_id: there is no session " + Quote(id));
}

absl::StatusOr<Entry> Enter(const std::string& id, stored::Record& record, std::shared_ptr<const Definition> definition,
                            Ledger& ledger) {
  std::string bytes = record.SerializeAsString();
  // Protobuf writes text that is not UTF-8 but will not read it, and one such record would close the session forever.
  if (!record.ParseFromString(bytes)) return InvalidField("request", "has text that is not UTF-8");
  SONDE_RETURN_IF_ERROR(ledger.Apply(record, std::move(definition)));
  if (record.reply().has_session()) {
    stored::Record rest;
    *rest.mutable_reply()->mutable_session() = Describe(id, ledger);
    rest.AppendToString(&bytes);  // messages that are joined parse as one
    record.MergeFrom(rest);
  }
  if (bytes.size() > kRecordBytes) {
    return LimitExceeded("request",
                         fmt::format("would store {} bytes, and the most at once is {}", bytes.size(), kRecordBytes));
  }
  return Entry(ledger.version(), record.request_id(), ledger.progress().SerializeAsString(), std::move(bytes));
}

// Reading.

std::shared_ptr<const Snapshot> Journal::Cached() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

void Journal::Publish(const std::shared_ptr<const Snapshot>& base, std::shared_ptr<const Snapshot> next) {
  const std::lock_guard lock(mutex_);
  if (snapshot_ == base) snapshot_.swap(next);
}

std::size_t Journal::bytes() const {
  const std::shared_ptr<const Snapshot> snapshot = Cached();
  return snapshot ? snapshot->ledger.bytes() + snapshot->memo->models.bytes() : 0;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Journal::Sync(const Work& work) {
  std::shared_ptr<const Snapshot> snapshot = Cached();
  SONDE_ASSIGN_OR_RETURN(std::optional<Head> head, store_.FindHead(id_));
  if (snapshot && snapshot->head == head) return snapshot;

  const auto turn = loading_.Take(work);
  for (;; work.Check()) {
    // In this order, the cached version is ahead of the store's only if the store was restored.
    snapshot = Cached();
    SONDE_ASSIGN_OR_RETURN(head, store_.FindHead(id_));
    if (!head) {
      Publish(snapshot, nullptr);
      return SessionNotFound(id_);
    }
    if (snapshot && snapshot->head == *head) return snapshot;
    absl::StatusOr<std::shared_ptr<const Snapshot>> next = CatchUp(snapshot, *head);
    if (absl::IsAborted(next.status())) {  // deleted meanwhile, or not the log that was cached
      Publish(snapshot, nullptr);
      continue;
    }
    SONDE_RETURN_IF_ERROR(next.status());
    Publish(snapshot, *next);  // each part, so that a load that is cancelled is not wasted
    if ((*next)->head == *head) return next;
  }
}

// Applies the next part of the log.
absl::StatusOr<std::shared_ptr<const Snapshot>> Journal::CatchUp(const std::shared_ptr<const Snapshot>& from,
                                                                 const Head& head) {
  if (from) {
    SONDE_ASSIGN_OR_RETURN(const bool follows, store_.Contains(from->head));
    if (!follows || from->head.log != head.log) return StoreConflict();
  }
  auto next = from ? std::make_shared<Snapshot>(*from) : std::make_shared<Snapshot>();
  SONDE_ASSIGN_OR_RETURN(const std::vector<Entry> entries, store_.Read(head.log, next->head.version + 1, head.version));
  for (const Entry& entry : entries) {
    SONDE_ASSIGN_OR_RETURN(stored::Record record, ParseStored<stored::Record>(entry.record));
    SONDE_RETURN_IF_ERROR(next->ledger.Apply(record));
    next->head = {head.log, entry.version, entry.checksum};
  }
  return next;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Journal::Current(const Work& work) {
  SONDE_ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot, Sync(work));
  if (!IsDue(*snapshot, clock_())) return snapshot;
  // Any write first ends overdue leases. If it cannot, as on a full disk, the session can still be read.
  Write({}, {work}, [](const Snapshot&, Draft&) { return absl::OkStatus(); }).IgnoreError();
  return Sync(work);
}

absl::StatusOr<stored::Record> Journal::ReadRecord(const Snapshot& snapshot, std::int64_t version) {
  SONDE_ASSIGN_OR_RETURN(const std::vector<Entry> entries, store_.Read(snapshot.head.log, version, version));
  return ParseStored<stored::Record>(entries[0].record);
}

absl::StatusOr<v1::GetTrialHistoryResponse> Journal::History(const Snapshot& snapshot, TrialIndex index,
                                                             const Work& work) {
  v1::GetTrialHistoryResponse history;
  for (const std::int64_t version : snapshot.ledger[index].versions) {
    work.Check();
    SONDE_ASSIGN_OR_RETURN(const stored::Record record, ReadRecord(snapshot, version));
    for (const stored::Change& change : record.changes()) {
      if (change.trial() != index) continue;
      auto& revision = *history.add_revisions();
      Render(snapshot.ledger, index, change.outcome(), version, *revision.mutable_trial());
      *revision.mutable_time() = TimestampOf(record.time());
      revision.set_author(record.author());
      revision.set_reason(record.reason());
    }
  }
  return history;
}

// Replying.

absl::StatusOr<Receipt> Journal::ReceiptOf(const Snapshot& snapshot, stored::Reply reply, std::int64_t version,
                                           const Work& work) {
  Receipt receipt{std::move(reply)};
  PastOutcomes past(*this, snapshot);
  std::size_t bytes = 0;
  for (const TrialIndex index : receipt.reply.trials()) {
    if (receipt.trials.size() % 256 == 255) work.Check();
    const auto& versions = snapshot.ledger[index].versions;
    const std::int64_t changed = *std::prev(std::upper_bound(versions.begin(), versions.end(), version));
    SONDE_ASSIGN_OR_RETURN(const stored::Outcome* outcome, past.Find(index, changed));
    v1::Trial& trial = *receipt.trials.Add();
    Render(snapshot.ledger, index, *outcome, changed, trial);
    trial.set_resumed(std::cmp_less_equal(receipt.trials.size(), receipt.reply.resumed()));
    if ((bytes += trial.ByteSizeLong()) > kRecordBytes) {
      return LimitExceeded("request",
                           fmt::format("would get a reply of over {} bytes; send it in parts", kRecordBytes));
    }
  }
  return receipt;
}

absl::StatusOr<std::optional<Receipt>> Journal::Recall(const RequestKey& key, const Snapshot& snapshot) {
  if (key.id.empty()) return std::nullopt;
  SONDE_ASSIGN_OR_RETURN(const std::optional<std::int64_t> version, store_.FindRequest(snapshot.head.log, key.id));
  // One that is newer than the snapshot is found on the next attempt, after this one's write has been refused.
  if (!version || *version > snapshot.head.version) return std::nullopt;
  SONDE_ASSIGN_OR_RETURN(stored::Record record, ReadRecord(snapshot, *version));
  if (record.request_checksum() != key.checksum) {
    Violations violations;
    violations.Add("request_id", Quote(key.id) + " was used for another request; give each its own id");
    return violations.ToStatus("REQUEST_ID_REUSED");
  }
  return ReceiptOf(snapshot, std::move(*record.mutable_reply()), *version, {});
}

// Writing.

struct Journal::Prepared {
  std::optional<Receipt> receipt;           // unset if the addition only ends leases, and the request comes next
  std::optional<Store::Addition> addition;  // unset if there is nothing to store
  std::shared_ptr<const Snapshot> base;
  std::shared_ptr<const Snapshot> next;
};

absl::StatusOr<Journal::Prepared> Journal::Prepare(const RequestKey& key, const Call& call, Edit edit) {
  SONDE_ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> base, Sync(call.work));
  SONDE_ASSIGN_OR_RETURN(std::optional<Receipt> first_reply, Recall(key, *base));
  if (first_reply) return Prepared{std::move(first_reply)};

  const std::int64_t now = clock_();
  Draft draft(base->ledger, base->memo->hints, now);
  if (IsDue(*base, now)) {
    Expire(draft);
    SONDE_ASSIGN_OR_RETURN(Prepared expiry, Seal(base, draft, call.work));
    expiry.receipt.reset();
    return expiry;
  }
  key.Sign(draft.record(), call);
  SONDE_RETURN_IF_ERROR(edit(*base, draft));
  return Seal(base, draft, call.work);
}

// Does all that can fail before the commit, the reply included.
absl::StatusOr<Journal::Prepared> Journal::Seal(const std::shared_ptr<const Snapshot>& base, Draft& draft,
                                                const Work& work) {
  stored::Record& record = draft.record();
  Prepared prepared{.base = base, .next = base};
  if (!record.changes().empty() || record.has_definition() || !record.request_id().empty()) {
    auto next = std::make_shared<Snapshot>(*base);
    SONDE_ASSIGN_OR_RETURN(Entry entry, Enter(id_, record, draft.new_definition, next->ledger));
    next->head = {base->head.log, entry.version, entry.checksum};
    prepared.addition = {base->head, std::move(entry)};
    if (record.has_definition()) {
      prepared.addition->description = Describe(id_, next->ledger).SerializeAsString();
    }
    prepared.next = std::move(next);
  }
  const Snapshot& next = *prepared.next;
  SONDE_ASSIGN_OR_RETURN(prepared.receipt,
                         ReceiptOf(next, std::move(*record.mutable_reply()), next.head.version, work));
  return prepared;
}

// If `exclusive`, the record is made while the store holds other processes back, so that it cannot come too late.
absl::StatusOr<Journal::Prepared> Journal::CommitOnce(const RequestKey& key, const Call& call, Edit edit,
                                                      bool exclusive) {
  absl::StatusOr<Prepared> prepared;
  const auto addition = [&] { return prepared.ok() && prepared->addition ? &*prepared->addition : nullptr; };
  if (exclusive) {
    SONDE_ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> recent, Sync(call.work));
    std::exception_ptr thrown;
    const absl::Status status = store_.Append(recent->head.log, [&] {
      try {
        prepared = Prepare(key, call, edit);
      } catch (...) {
        thrown = std::current_exception();
      }
      return addition();
    });
    if (thrown) std::rethrow_exception(thrown);
    SONDE_RETURN_IF_ERROR(status);
  } else {
    prepared = Prepare(key, call, edit);
    if (addition() != nullptr) SONDE_RETURN_IF_ERROR(store_.Append(addition()->after.log, addition));
  }
  if (addition() != nullptr) Publish(prepared->base, prepared->next);
  return prepared;
}

absl::StatusOr<Receipt> Journal::Write(const RequestKey& key, const Call& call, Edit edit) {
  const auto turn = writing_.Take(call.work);
  for (bool contended = false;; call.work.Check()) {
    absl::StatusOr<Prepared> outcome = CommitOnce(key, call, edit, contended);
    if (absl::IsAborted(outcome.status()) && ReasonOf(outcome.status()) == ReasonOf(StoreConflict())) {
      contended = true;
      continue;
    }
    SONDE_RETURN_IF_ERROR(outcome.status());
    if (std::optional<Receipt>& receipt = outcome->receipt) return *std::move(receipt);
  }
}

}  // namespace sonde
