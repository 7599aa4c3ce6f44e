// One session's log, followed in memory. Every read and write of a session goes through it.
#pragma once

#include <functional>
#include <mutex>

#include "session/draft.h"
#include "session/sessions.h"
#include "session/turn.h"
#include "store/store.h"

namespace sonde {

// What saves time over the versions of one log.
struct Memo {
  ModelCache models;
  TrialHints hints;  // for whoever has the turn to write
};

struct Snapshot {
  Head head;
  Ledger ledger;
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();
};

// What tells a retry from a new request.
struct RequestKey {
  // Checks the id's length.
  static absl::StatusOr<RequestKey> Of(const std::string& id, const google::protobuf::Message& request);
  // Marks `record` as this request's.
  void Sign(stored::Record& record, const Call& call) const;

  std::string id;
  std::int64_t checksum = 0;
};

// A write's reply, which is the same for each retry.
struct Receipt {
  stored::Reply reply;
  google::protobuf::RepeatedPtrField<v1::Trial> trials;
};

// Thread-safe. Methods that take a Work or a Call throw Stopped.
class Journal {
 public:
  using Clock = std::function<std::int64_t()>;  // in microseconds
  using Edit = absl::FunctionRef<absl::Status(const Snapshot&, Draft&)>;

  Journal(std::string id, Store& store, const Clock& clock) : id_(std::move(id)), store_(store), clock_(clock) {}

  // The session with every write that was acknowledged so far, by any process, and with overdue leases ended.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Current(const Work& work);

  // The first reply to a request that was applied before. Refuses another use of its id.
  absl::StatusOr<std::optional<Receipt>> Recall(const RequestKey& key, const Snapshot& snapshot);

  // Recalls the request, or else stores what `edit` makes of the current version. `edit` may be called again, and on
  // another thread, if another process wrote first. Other writes wait for it, so it must be quick.
  absl::StatusOr<Receipt> Write(const RequestKey& key, const Call& call, Edit edit);

  absl::StatusOr<stored::Record> ReadRecord(const Snapshot& snapshot, std::int64_t version);
  absl::StatusOr<v1::GetTrialHistoryResponse> History(const Snapshot& snapshot, TrialIndex index, const Work& work);

  // Takes a version that was just stored, to save loading it.
  void Adopt(Snapshot snapshot) { Publish(nullptr, std::make_shared<Snapshot>(std::move(snapshot))); }
  // Frees the memory of a session that was deleted.
  void Forget() { Publish(Cached(), nullptr); }

  const std::string& id() const { return id_; }
  Turns& writing() { return writing_; }
  // Apart from writing, so that a result never waits for a fit.
  Turns& suggesting() { return suggesting_; }
  // In memory, roughly.
  std::size_t bytes() const;

 private:
  struct Prepared;

  std::shared_ptr<const Snapshot> Cached() const;
  void Publish(const std::shared_ptr<const Snapshot>& base, std::shared_ptr<const Snapshot> next);
  absl::StatusOr<std::shared_ptr<const Snapshot>> Sync(const Work& work);
  absl::StatusOr<std::shared_ptr<const Snapshot>> CatchUp(const std::shared_ptr<const Snapshot>& from,
                                                          const Head& head);

  absl::StatusOr<Prepared> Prepare(const RequestKey& key, const Call& call, Edit edit);
  absl::StatusOr<Prepared> Seal(const std::shared_ptr<const Snapshot>& base, Draft& draft, const Work& work);
  absl::StatusOr<Prepared> CommitOnce(const RequestKey& key, const Call& call, Edit edit, bool exclusive);
  absl::StatusOr<Receipt> ReceiptOf(const Snapshot& snapshot, stored::Reply reply, std::int64_t version,
                                    const Work& work);

  const std::string id_;
  Store& store_;
  const Clock& clock_;
  Turns loading_;
  Turns writing_;
  Turns suggesting_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_;  // null, or some version of the log
};

absl::Status SessionNotFound(const std::string& id);

// Parses what the store holds.
template <typename Message>
absl::StatusOr<Message> ParseStored(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) return StoreCorrupt("it holds a damaged " + message.GetTypeName());
  return message;
}

// Applies a new record to `ledger`, just as a later reader of the log will, and returns it as an entry. A reply that
// has a `session` is completed first. `definition` is the record's, if it has one.
absl::StatusOr<Entry> Enter(const std::string& id, stored::Record& record, std::shared_ptr<const Definition> definition,
                            Ledger& ledger);

}  // namespace sonde
