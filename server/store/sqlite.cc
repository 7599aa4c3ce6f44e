// A SQLite file: one writing connection with group commit, and a pool of readers.
#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <mutex>
#include <system_error>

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

absl::Status FileError(const std::string& action, const fs::path& path) {
  const int error = errno;
  const std::string detail =
      fmt::format("cannot {} {}: {}", action, path.string(), std::system_category().message(error));
  return error == ENOSPC ? StoreFull(detail) : StoreUnavailable(detail);
}

absl::Status SyncPath(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return FileError("open", path);
  const absl::Cleanup close_it = [descriptor] { close(descriptor); };
  return fsync(descriptor) == 0 ? absl::OkStatus() : FileError("sync", path);
}

absl::Status MakePrivateFolder(const fs::path& folder) {
  if (access(folder.c_str(), F_OK) == 0) return absl::OkStatus();
  SONDE_RETURN_IF_ERROR(MakePrivateFolder(folder.parent_path()));
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) return FileError("create", folder);
  return SyncPath(folder.parent_path());
}

// Leaves an existing file unopened: closing any descriptor of it would drop this process's SQLite locks.
absl::Status MakePrivateFile(const fs::path& file) {
  SONDE_RETURN_IF_ERROR(MakePrivateFolder(file.parent_path()));
  const int descriptor = open(file.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return errno == EEXIST ? absl::OkStatus() : FileError("create", file);
  close(descriptor);
  return absl::OkStatus();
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
        readers_(kSqliteReaders, [this] { return SqliteConnection::Open(file_); }) {}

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
    SONDE_RETURN_IF_ERROR(writer_->Do("BEGIN IMMEDIATE"));
    for (Job* job : batch) {
      SONDE_RETURN_IF_ERROR(writer_->Do("SAVEPOINT job"));
      job->status = job->body(*writer_);
      // Some errors, such as a full disk, end the whole transaction.
      if (!job->status.ok() && !writer_->Do("ROLLBACK TO job").ok()) return job->status;
      SONDE_RETURN_IF_ERROR(writer_->Do("RELEASE job"));
    }
    return writer_->Do("COMMIT");
  }

  const fs::path file_;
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
  const fs::path path = fs::absolute(file, error);
  if (error) return StoreUnavailable(error.message());
  SONDE_RETURN_IF_ERROR(MakePrivateFile(path));
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return StoreForeign(error.message());

  SONDE_ASSIGN_OR_RETURN(std::unique_ptr<SqliteConnection> writer, SqliteConnection::Open(path));
  writer->CheckpointOnClose(!fs::exists(path.string() + "-wal", error));  // a refused file stays as it is
  SONDE_ASSIGN_OR_RETURN(const std::int64_t format, Inspect(*writer, size));
  writer->CheckpointOnClose(true);
  SONDE_RETURN_IF_ERROR(writer->UseWriteAheadLog());
  // A killed process may have left a commit that was written but not synced. A retry would now be told that it is
  // stored, so sync it. On a full disk this fails, and the store can still be read.
  writer->Do("PRAGMA wal_checkpoint(PASSIVE)").IgnoreError();

  auto database = std::make_unique<Sqlite>(path, std::move(writer));
  if (format < kStoreFormat) SONDE_RETURN_IF_ERROR(Migrate(*database));
  return database;
}

}  // namespace sonde
