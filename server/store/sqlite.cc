// A SQLite file: one writing connection with group commit, and a pool of readers.
#include <fmt/chrono.h>
#include <unistd.h>

#include <future>
#include <mutex>
#include <system_error>

#include "store/files.h"
#include "store/pool.h"
#include "store/schema.h"
#include "store/sqlite_connection.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

constexpr int kSqliteReaders = 16;
constexpr std::uintmax_t kSmallestPage = 512;
// Checking every page of a larger file would slow each start. Its records are still checked as they are read.
constexpr std::uintmax_t kFullCheckBytes = 32 << 20;

fs::path LogOf(const fs::path& file) { return file.string() + "-wal"; }

absl::Status StrayLog(const fs::path& file) {
  return Error(absl::StatusCode::kFailedPrecondition, "STRAY_LOG",
               LogOf(file).string() +
                   " holds the latest writes of another store, as this one is empty, gone or a "
                   "restored backup; put that store back, or move its -wal and -shm files aside");
}

// The file's format, if it is sound and ours.
absl::StatusOr<std::int64_t> Inspect(SqliteConnection& connection, std::uintmax_t size) {
  if (size > 0 && size < kSmallestPage) return StoreForeign("file is not a database");
  SONDE_ASSIGN_OR_RETURN(const std::int64_t format, StoredFormat(connection));
  const bool whole = size <= kFullCheckBytes || format == 0;
  SONDE_ASSIGN_OR_RETURN(const SqlRows verdict,
                         connection.Run(whole ? "PRAGMA quick_check(1)" : "PRAGMA quick_check(sessions)", {}));
  if (verdict[0][0].bytes != "ok") return StoreCorrupt(Quote(verdict[0][0].bytes));
  return format;
}

class Sqlite : public Database {
 public:
  Sqlite(fs::path file, std::unique_ptr<SqliteConnection> writer)
      : file_(std::move(file)),
        writer_(std::move(writer)),
        readers_(kSqliteReaders, [this]() -> absl::StatusOr<std::unique_ptr<SqlConnection>> {
          SONDE_RETURN_IF_ERROR(CheckInPlace());
          return SqliteConnection::Open(file_);
        }) {}

  absl::StatusOr<SqlRows> Read(const std::string& sql, SqlArguments arguments) override {
    return readers_.Run(sql, arguments);
  }

  // Writers that arrive during a commit wait for it. The first of them then commits them all, with one sync.
  absl::Status Write(Transaction body) override {
    Job job{body};
    std::future<void> done = job.done.get_future();
    if (!Enqueue(job)) {
      done.wait();
      return job.status;
    }
    const std::lock_guard turn(writer_mutex_);
    const std::vector<Job*> batch = TakeQueue();
    const absl::Status committed = Commit(batch);
    if (!committed.ok()) writer_->Do("ROLLBACK").IgnoreError();  // SQLite may have done so itself
    for (Job* member : batch) {
      if (!committed.ok()) member->status = committed;
      std::promise<void>(std::move(member->done)).set_value();  // after which `member` may be gone
    }
    return job.status;
  }

  absl::Status Ping() override {
    SONDE_RETURN_IF_ERROR(CheckInPlace());
    return Read("SELECT version FROM sonde_format", {}).status();
  }

  absl::StatusOr<fs::path> Backup() override {
    const std::lock_guard turn(backup_mutex_);
    const auto now = std::chrono::system_clock::now();
    const fs::path path = file_.parent_path() / "backups" /
                          fmt::format("{}-{:%Y%m%dT%H%M%S}.{:06}Z.db", file_.stem().string(), fmt::gmtime(now),
                                      now.time_since_epoch() / std::chrono::microseconds(1) % 1'000'000);
    const std::string partial = path.string() + ".partial";
    const absl::Cleanup remove_partial = [&partial] { unlink(partial.c_str()); };
    SONDE_RETURN_IF_ERROR(MakePrivateFile(partial));
    SONDE_RETURN_IF_ERROR(readers_.Run("VACUUM INTO CAST($1 AS TEXT)", {partial}).status());
    // A backup by root must not lock the server out of its folder.
    for (const fs::path& made : {path.parent_path(), fs::path(partial)}) MatchOwner(made, file_);
    SONDE_RETURN_IF_ERROR(SyncPath(partial));
    if (rename(partial.c_str(), path.c_str()) != 0) return FileError("rename", partial);
    SONDE_RETURN_IF_ERROR(SyncPath(path.parent_path()));
    return path;
  }

 private:
  struct Job {
    Transaction body;
    absl::Status status;
    std::promise<void> done;
  };

  // SQLite goes on writing to files that have been removed or replaced, where no restart would find the writes.
  absl::Status CheckInPlace() const {
    if (InodeOf(file_) == inode_ && InodeOf(LogOf(file_)) == log_inode_) return absl::OkStatus();
    return StoreUnavailable("its files were moved, removed or replaced while in use; restart the server");
  }

  // True if the job is the first of its batch.
  bool Enqueue(Job& job) {
    const std::lock_guard lock(queue_mutex_);
    queue_.push_back(&job);
    return queue_.size() == 1;
  }

  std::vector<Job*> TakeQueue() {
    const std::lock_guard lock(queue_mutex_);
    return std::exchange(queue_, {});
  }

  absl::Status Commit(const std::vector<Job*>& batch) {
    SONDE_RETURN_IF_ERROR(CheckInPlace());
    SONDE_RETURN_IF_ERROR(writer_->Do("BEGIN IMMEDIATE"));
    for (Job* job : batch) {
      SONDE_RETURN_IF_ERROR(writer_->Do("SAVEPOINT job"));
      job->status = job->body(*writer_);
      // Some errors, such as a full disk, end the whole transaction.
      if (!job->status.ok() && !writer_->Do("ROLLBACK TO job").ok()) return job->status;
      SONDE_RETURN_IF_ERROR(writer_->Do("RELEASE job"));
    }
    SONDE_RETURN_IF_ERROR(writer_->Do("COMMIT"));
    return CheckInPlace();
  }

  const fs::path file_;
  const std::uint64_t inode_ = InodeOf(file_);
  const std::uint64_t log_inode_ = InodeOf(LogOf(file_));
  std::mutex queue_mutex_;
  std::vector<Job*> queue_;
  std::mutex writer_mutex_;
  std::unique_ptr<SqliteConnection> writer_;
  ConnectionPool readers_;
  std::mutex backup_mutex_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const fs::path& file) {
  std::error_code error;
  fs::path path = fs::absolute(file, error);
  if (!error) path = fs::weakly_canonical(path, error);  // SQLite keeps its log beside a link's target
  if (error) return StoreUnavailable(error.message());
  // A store gets its header before its log, so this order is safe beside a process that is creating it.
  const bool has_log = SizeOf(LogOf(path)) > 0;
  if (has_log && SizeOf(path) == 0) return StrayLog(path);
  SONDE_RETURN_IF_ERROR(MakePrivateFile(path));
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return StoreForeign(error.message());

  SONDE_ASSIGN_OR_RETURN(std::unique_ptr<SqliteConnection> writer, SqliteConnection::Open(path));
  if (has_log && !writer->ExpectsWriteAheadLog()) return StrayLog(path);
  if (writer->read_only()) return StoreUnavailable("it is read-only for this user");
  writer->CheckpointOnClose(!fs::exists(LogOf(path), error));  // a refused file stays as it is
  SONDE_ASSIGN_OR_RETURN(const std::int64_t format, Inspect(*writer, size));
  writer->CheckpointOnClose(true);
  SONDE_RETURN_IF_ERROR(writer->UseWriteAheadLog());
  // A killed process may have left a commit that was written but not synced. A retry would now be told that it is
  // stored, so sync it. On a full disk this fails, and the store can still be read.
  writer->Do("PRAGMA wal_checkpoint(PASSIVE)").IgnoreError();
  SONDE_RETURN_IF_ERROR(writer->Tables().status());  // which opens the log of a new store

  auto database = std::make_unique<Sqlite>(path, std::move(writer));
  if (format < kStoreFormat) SONDE_RETURN_IF_ERROR(Migrate(*database));
  return database;
}

}  // namespace sonde
