#include "store/schema.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sonde {
namespace {

constexpr std::int64_t kSchemaLock = 0x736f6e6465;  // "sonde"

// Step i turns format i into format i + 1. A released step never changes.
// `record` is the last column because SQLite reads a row's columns in order, and it can be large.
constexpr std::array<const char*, kStoreFormat> kSteps = {R"(
  CREATE TABLE sonde_format (version BIGINT NOT NULL);
  INSERT INTO sonde_format VALUES (0);
  CREATE TABLE sessions (
    id BYTEA PRIMARY KEY,
    log BIGINT NOT NULL UNIQUE,
    description BYTEA NOT NULL);
  CREATE TABLE records (
    log BIGINT NOT NULL,
    version BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    request_id BYTEA NOT NULL,
    progress BYTEA NOT NULL,
    record BYTEA NOT NULL,
    PRIMARY KEY (log, version));
  CREATE UNIQUE INDEX records_by_request ON records (log, request_id) WHERE length(request_id) > 0;
  CREATE TABLE deletions (
    id BYTEA NOT NULL,
    request_id BYTEA NOT NULL,
    PRIMARY KEY (id, request_id)))"};

}  // namespace

absl::StatusOr<std::int64_t> StoredFormat(SqlConnection& connection) {
  SONDE_ASSIGN_OR_RETURN(const SqlRows tables, connection.Tables());
  if (tables.empty()) return 0;
  if (std::ranges::none_of(tables, [](const auto& row) { return row[0].bytes == "sonde_format"; })) {
    return StoreForeign("it holds other tables, such as " + Quote(tables[0][0].bytes));
  }
  SONDE_ASSIGN_OR_RETURN(const SqlRows rows, connection.Run("SELECT version FROM sonde_format", {}));
  if (rows.size() != 1 || rows[0][0].number < 1) return StoreCorrupt("it does not say which format it has");
  const std::int64_t format = rows[0][0].number;
  if (format > kStoreFormat) {
    return Error(absl::StatusCode::kFailedPrecondition, "STORE_TOO_NEW",
                 absl::StrCat("the store has format ", format, ", which is newer than this build's ", kStoreFormat,
                              "; upgrade sonde"));
  }
  return format;
}

absl::Status Migrate(Database& database) {
  return database.Write([](SqlConnection& connection) -> absl::Status {
    SONDE_RETURN_IF_ERROR(connection.Lock(kSchemaLock));
    SONDE_ASSIGN_OR_RETURN(std::int64_t format, StoredFormat(connection));
    for (; format < kStoreFormat; ++format) {
      for (const absl::string_view statement : absl::StrSplit(kSteps[format], ';')) {
        SONDE_RETURN_IF_ERROR(connection.Do(std::string(statement)));
      }
      SONDE_RETURN_IF_ERROR(connection.Do("UPDATE sonde_format SET version = $1", {format + 1}));
    }
    return absl::OkStatus();
  });
}

}  // namespace sonde
