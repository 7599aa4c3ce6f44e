// What the store needs of a SQL database. The store's statements are written once, for both SQLite and PostgreSQL.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/errors.h"

namespace sonde {

// A value that a query returned: BIGINT fills `number`, and any other type `bytes`.
struct SqlCell {
  std::int64_t number = 0;
  std::string bytes;
};
using SqlRows = std::vector<std::vector<SqlCell>>;
using SqlArguments = std::initializer_list<std::variant<std::int64_t, std::string_view>>;

// Used by one thread at a time.
class SqlConnection {
 public:
  virtual ~SqlConnection() = default;

  // Runs one statement, whose parameters are $1, $2 and so on. A broken constraint is ABORTED.
  virtual absl::StatusOr<SqlRows> Run(const std::string& sql, SqlArguments arguments) = 0;
  // Waits until no other transaction holds `key`, and holds it until this one ends.
  virtual absl::Status Lock(std::int64_t key) = 0;
  // The names of the tables that exist, one a row.
  virtual absl::StatusOr<SqlRows> Tables() = 0;

  absl::Status Do(const std::string& sql, SqlArguments arguments = {}) { return Run(sql, arguments).status(); }
};

// Thread-safe.
class Database {
 public:
  using Transaction = absl::FunctionRef<absl::Status(SqlConnection&)>;

  virtual ~Database() = default;

  // Sees every commit that came before it, and waits for no writer.
  virtual absl::StatusOr<SqlRows> Read(const std::string& sql, SqlArguments arguments) = 0;
  // Commits durably if `body` returns OK, and otherwise changes nothing. `body` may run on another thread, may call
  // Read, and must not throw.
  virtual absl::Status Write(Transaction body) = 0;
  // OK if a write could be stored now, as far as can be told without making one.
  virtual absl::Status Ping() = 0;
  // Makes a consistent copy, and returns its path.
  virtual absl::StatusOr<std::filesystem::path> Backup() = 0;
};

// Both bring the schema up to date, or refuse the database and leave it as it was.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file);
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url);
// A private database that goes with the object.
absl::StatusOr<std::unique_ptr<Database>> OpenMemory();

// The ways in which a store fails.
inline absl::Status StoreConflict() {
  return Error(absl::StatusCode::kAborted, "CONCURRENT_WRITE", "another write came first; try again");
}
inline absl::Status StoreFull(const std::string& detail) {
  return Error(absl::StatusCode::kResourceExhausted, "STORE_FULL",
               "the store's disk is full, so this call stored nothing; free some space and try again: " + detail);
}
inline absl::Status StoreCorrupt(const std::string& detail) {
  return Error(absl::StatusCode::kDataLoss, "STORE_CORRUPT", "the store is corrupt; restore a backup: " + detail);
}
inline absl::Status StoreForeign(const std::string& detail) {
  return Error(absl::StatusCode::kFailedPrecondition, "NOT_A_STORE", "this is not a sonde store: " + detail);
}
inline absl::Status StoreUnavailable(const std::string& detail) {
  return Error(absl::StatusCode::kUnavailable, "STORE_UNAVAILABLE", "the store is unavailable: " + detail);
}

}  // namespace sonde
