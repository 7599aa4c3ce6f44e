// SQLite in memory, for campaigns that are thrown away.
#include <mutex>

#include "store/schema.h"
#include "store/sqlite_connection.h"

namespace sonde {
namespace {

class Memory : public Database {
 public:
  explicit Memory(std::unique_ptr<SqliteConnection> connection) : connection_(std::move(connection)) {}

  absl::StatusOr<SqlRows> Read(const std::string& sql, SqlArguments arguments) override {
    const std::lock_guard lock(mutex_);
    return connection_->Run(sql, arguments);
  }

  absl::Status Write(Transaction body) override {
    const std::lock_guard lock(mutex_);
    SONDE_RETURN_IF_ERROR(connection_->Do("BEGIN"));
    absl::Status status = body(*connection_);
    status.Update(connection_->Do(status.ok() ? "COMMIT" : "ROLLBACK"));
    return status;
  }

  absl::Status Ping() override { return absl::OkStatus(); }

  absl::StatusOr<std::filesystem::path> Backup() override {
    return Error(absl::StatusCode::kFailedPrecondition, "STORE_IN_MEMORY",
                 "a store in memory has no backup; export its sessions");
  }

 private:
  std::recursive_mutex mutex_;  // a transaction may read
  std::unique_ptr<SqliteConnection> connection_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenMemory() {
  SONDE_ASSIGN_OR_RETURN(std::unique_ptr<SqliteConnection> connection, SqliteConnection::Open(":memory:"));
  auto database = std::make_unique<Memory>(std::move(connection));
  SONDE_RETURN_IF_ERROR(Migrate(*database));
  return database;
}

}  // namespace sonde
