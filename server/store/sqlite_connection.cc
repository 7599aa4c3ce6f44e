#include "store/sqlite_connection.h"

#include <chrono>
#include <system_error>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"

namespace sonde {
namespace {

// Only another process can hold the file, since this one's writers queue. SQLite's own handler backs off to 100 ms,
// which would miss the short gaps between a busy server's commits.
int WaitForOtherProcess(void* /*unused*/, int attempts) {
  constexpr int kMaxAttempts = 60'000;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return attempts < kMaxAttempts ? 1 : 0;
}

int Bind(sqlite3_stmt* statement, int position, const SqlArguments::value_type& argument) {
  if (const auto* number = std::get_if<std::int64_t>(&argument))
    return sqlite3_bind_int64(statement, position, *number);
  const auto bytes = std::get<std::string_view>(argument);
  // A null pointer would bind NULL.
  return sqlite3_bind_blob64(statement, position, bytes.empty() ? "" : bytes.data(), bytes.size(), SQLITE_STATIC);
}

std::vector<SqlCell> CurrentRow(sqlite3_stmt* statement) {
  std::vector<SqlCell> row(sqlite3_column_count(statement));
  for (int i = 0; i < std::ssize(row); ++i) {
    if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
      row[i].number = sqlite3_column_int64(statement, i);
    } else if (const void* bytes = sqlite3_column_blob(statement, i)) {
      row[i].bytes.assign(static_cast<const char*>(bytes), sqlite3_column_bytes(statement, i));
    }
  }
  return row;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SqliteConnection>> SqliteConnection::Open(const std::filesystem::path& file) {
  std::unique_ptr<SqliteConnection> connection(new SqliteConnection);
  if (sqlite3_open_v2(file.c_str(), &connection->handle_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr) !=
      SQLITE_OK) {
    return StoreUnavailable("cannot open it: " +
                            std::system_category().message(sqlite3_system_errno(connection->handle_)));
  }
  sqlite3_busy_handler(connection->handle_, WaitForOtherProcess, nullptr);
  return connection;
}

SqliteConnection::~SqliteConnection() {
  for (const auto& [sql, statement] : prepared_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::StatusOr<SqlRows> SqliteConnection::Run(const std::string& sql, SqlArguments arguments) {
  sqlite3_stmt*& statement = prepared_[sql];
  if (statement == nullptr) {
    const std::string numbered = absl::StrReplaceAll(sql, {{"$", "?"}});
    if (sqlite3_prepare_v2(handle_, numbered.c_str(), -1, &statement, nullptr) != SQLITE_OK) return LastError();
  }
  const absl::Cleanup reset = [statement] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int position = 0;
  for (const auto& argument : arguments) {
    if (Bind(statement, ++position, argument) != SQLITE_OK) return LastError();
  }
  SqlRows rows;
  int step = SQLITE_ROW;
  while ((step = sqlite3_step(statement)) == SQLITE_ROW) rows.push_back(CurrentRow(statement));
  if (step != SQLITE_DONE) return LastError();
  return rows;
}

// Through SQLite's descriptor, since closing another would drop this process's locks.
bool SqliteConnection::ExpectsWriteAheadLog() const {
  constexpr int kWriteVersionOffset = 18;
  sqlite3_file* file = nullptr;
  char version = 0;
  return sqlite3_file_control(handle_, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)) == SQLITE_OK &&
         file->pMethods->xRead(file, &version, 1, kWriteVersionOffset) == SQLITE_OK && version == 2;
}

absl::Status SqliteConnection::UseWriteAheadLog() {
  SONDE_RETURN_IF_ERROR(Do("PRAGMA synchronous = FULL"));
  SONDE_RETURN_IF_ERROR(Do("PRAGMA journal_size_limit = 67108864"));
  // When two processes switch a new file at once, SQLite fails one of them without calling the busy handler.
  absl::StatusOr<SqlRows> mode;
  int attempts = 0;
  do {
    mode = Run("PRAGMA journal_mode = WAL", {});
  } while (!mode.ok() && sqlite3_errcode(handle_) == SQLITE_BUSY && WaitForOtherProcess(nullptr, attempts++) != 0);
  SONDE_RETURN_IF_ERROR(mode.status());
  return (*mode)[0][0].bytes == "wal" ? absl::OkStatus() : StoreUnavailable("its disk allows no write-ahead log");
}

void SqliteConnection::CheckpointOnClose(bool enabled) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

absl::Status SqliteConnection::LastError() const {
  const std::string detail = sqlite3_errmsg(handle_);
  switch (sqlite3_errcode(handle_)) {
    case SQLITE_CONSTRAINT:
      return StoreConflict();
    case SQLITE_FULL:
      return StoreFull(detail);
    case SQLITE_CORRUPT:
      return StoreCorrupt(detail);
    case SQLITE_NOTADB:
      return StoreForeign(detail);
    default:
      return StoreUnavailable(detail);
  }
}

}  // namespace sonde
