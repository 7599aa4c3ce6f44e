// One connection to a SQLite file.
#pragma once

#include <sqlite3.h>

#include "absl/container/flat_hash_map.h"
#include "store/database.h"

namespace sonde {

class SqliteConnection : public SqlConnection {
 public:
  // The file must exist. Nothing is read yet.
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> Open(const std::filesystem::path& file);
  ~SqliteConnection() override;

  absl::StatusOr<SqlRows> Run(const std::string& sql, SqlArguments arguments) override;
  // A write transaction holds the whole file already.
  absl::Status Lock(std::int64_t /*key*/) override { return absl::OkStatus(); }
  absl::StatusOr<SqlRows> Tables() override { return Run("SELECT name FROM sqlite_master", {}); }

  bool read_only() const { return sqlite3_db_readonly(handle_, "main") != 0; }
  // Whether the file's own header says that it has a write-ahead log. SQLite applies any that it finds, regardless.
  bool ExpectsWriteAheadLog() const;
  // Makes commits durable, and readers independent of the writer. This is the first thing that changes the file.
  absl::Status UseWriteAheadLog();
  // Whether closing the last connection folds the write-ahead log into the file.
  void CheckpointOnClose(bool enabled);

 private:
  SqliteConnection() = default;
  absl::Status LastError() const;

  sqlite3* handle_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> prepared_;
};

}  // namespace sonde
