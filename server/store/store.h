// Sessions as append-only logs of opaque records, in SQLite or PostgreSQL.
#pragma once

#include <optional>

#include "store/database.h"

namespace sonde {

// The first eight bytes of the SHA-256.
std::int64_t Checksum(std::string_view bytes);

// The end of a session's log.
struct Head {
  std::int64_t log = 0;       // random, so a session that is deleted and created again has another
  std::int64_t version = 0;   // the number of records
  std::int64_t checksum = 0;  // of the last one, so a log that was restored and has grown again has another

  bool operator==(const Head&) const = default;
};

struct Entry {
  Entry(std::int64_t version, std::string request_id, std::string progress, std::string record);

  std::int64_t version;    // from 1
  std::string request_id;  // unique in its log, or empty
  std::string progress;    // a few bytes, which List returns for the last entry
  std::string record;
  std::int64_t checksum;  // of `record`
};

// What is known of a session without reading its log.
struct Listing {
  std::string id;
  Head head;
  std::string description;
  std::string progress;
};

// Thread-safe, and safe beside other processes. A write that returns OK is durable. One that fails changed nothing,
// unless it is UNAVAILABLE, which leaves open whether it was applied, though never in part.
class Store {
 public:
  // `location` is a postgresql:// URL or a file, which is created with its folders, for its owner alone.
  // ":memory:" is a private store that keeps nothing. Refuses a store that is newer, corrupt or not ours, and leaves it
  // untouched.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& location);

  absl::StatusOr<std::optional<Head>> FindHead(const std::string& id);
  absl::StatusOr<std::optional<Listing>> Find(const std::string& id);
  // The next sessions in order of id: at most `limit`, and fewer if they are large.
  absl::StatusOr<std::vector<Listing>> List(const std::string& after, std::int64_t limit);

  // The entries from `first` to `last`, or the first few megabytes of them. ABORTED if `first` does not exist.
  absl::StatusOr<std::vector<Entry>> Read(std::int64_t log, std::int64_t first, std::int64_t last);
  // Whether a log has, or once had, this head.
  absl::StatusOr<bool> Contains(const Head& head);
  // The version of the entry with this request id.
  absl::StatusOr<std::optional<std::int64_t>> FindRequest(std::int64_t log, const std::string& request_id);

  // ABORTED if the id is taken.
  absl::Status Create(const std::string& id, std::int64_t log, const std::string& description,
                      const std::vector<Entry>& entries);

  struct Addition {
    Head after;
    Entry entry;
    std::optional<std::string> description;  // if it changes
  };
  // Calls `make`, on any thread, while nothing else can write to `log`, and appends what it returns unless that is
  // null. ABORTED if the log does not end at `after`. `make` may read, and must not throw.
  absl::Status Append(std::int64_t log, absl::FunctionRef<const Addition*()> make);

  // ABORTED if the log is gone or, unless `force`, no longer ends at `head`.
  absl::Status Delete(const std::string& id, const Head& head, bool force, const std::string& request_id);
  absl::StatusOr<bool> WasDeleted(const std::string& id, const std::string& request_id);

  // Copies a SQLite store into the folder `backups` beside it, without stopping writes. If the records then fail
  // their check, so does the call, and the copy gets the ending .suspect, so that it never displaces a good one.
  absl::StatusOr<std::filesystem::path> Backup();
  absl::Status Ping() { return database_->Ping(); }

 private:
  explicit Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}
  absl::Status CheckRecords();

  std::unique_ptr<Database> database_;
};

}  // namespace sonde
