#include "store/store.h"

#include <endian.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace sonde {
namespace {

constexpr std::int64_t kReadBytes = 2 << 20;
constexpr std::int64_t kReadEntries = 8192;

// Selects from each session and its last record.
std::string SelectHeads(const char* more_columns, const char* condition) {
  return absl::StrCat("SELECT s.log, r.version, r.checksum", more_columns,
                      " FROM sessions s JOIN records r ON r.log = s.log"
                      " AND r.version = (SELECT max(version) FROM records WHERE log = s.log) WHERE ",
                      condition);
}

constexpr char kListingColumns[] = ", s.id, s.description, r.progress";

Head HeadOf(const std::vector<SqlCell>& row) { return {row[0].number, row[1].number, row[2].number}; }

Listing ListingOf(std::vector<SqlCell>& row) {
  return {std::move(row[3].bytes), HeadOf(row), std::move(row[4].bytes), std::move(row[5].bytes)};
}

// How many of the rows, which hold sizes, to read at once. At least one.
std::int64_t CountThatFits(const SqlRows& sizes) {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  while (count < std::ssize(sizes) && (bytes += sizes[count][0].number) <= kReadBytes) ++count;
  return std::max<std::int64_t>(count, 1);
}

absl::Status Insert(SqlConnection& connection, std::int64_t log, const Entry& entry) {
  return connection.Do("INSERT INTO records VALUES ($1, $2, $3, $4, $5, $6)",
                       {log, entry.version, entry.checksum, entry.request_id, entry.progress, entry.record});
}

absl::Status ExpectHead(SqlConnection& connection, const Head& head) {
  SONDE_ASSIGN_OR_RETURN(
      const SqlRows last,
      connection.Run("SELECT log, version, checksum FROM records WHERE log = $1 ORDER BY version DESC LIMIT 1",
                     {head.log}));
  return !last.empty() && HeadOf(last[0]) == head ? absl::OkStatus() : StoreConflict();
}

// A mistyped URL or libpq's key=value form would otherwise become a new SQLite file, named after the password.
bool IsFileName(const std::string& location) {
  const auto has = [&](const char* part) { return absl::StrContains(" " + location, part); };
  return !location.empty() && location[0] != '~' &&
         std::ranges::none_of(std::array{":/", " postgres:", " postgresql:", " host=", " dbname=", " password="}, has);
}

}  // namespace

std::int64_t Checksum(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::uint64_t start = 0;
  std::memcpy(&start, digest.data(), sizeof start);
  return static_cast<std::int64_t>(le64toh(start));
}

Entry::Entry(std::int64_t version, std::string request_id, std::string progress, std::string record)
    : version(version),
      request_id(std::move(request_id)),
      progress(std::move(progress)),
      record(std::move(record)),
      checksum(Checksum(this->record)) {}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& location) {
  const bool postgres = location.starts_with("postgresql://") || location.starts_with("postgres://");
  if (!postgres && !IsFileName(location)) {
    return Error(absl::StatusCode::kInvalidArgument, "INVALID_STORE_URL",
                 "the store must be a file, without ~ for the home folder, or a URL that starts with postgresql://");
  }
  absl::StatusOr<std::unique_ptr<Database>> database = postgres                 ? OpenPostgres(location)
                                                       : location == ":memory:" ? OpenMemory()
                                                                                : OpenSqlite(location);
  if (const absl::Status& status = database.status(); !status.ok()) {
    return Error(status.code(), ReasonOf(status),
                 absl::StrCat(postgres ? "PostgreSQL" : location, ": ", status.message()));
  }
  return std::unique_ptr<Store>(new Store(*std::move(database)));
}

absl::StatusOr<std::optional<Head>> Store::FindHead(const std::string& id) {
  SONDE_ASSIGN_OR_RETURN(const SqlRows rows, database_->Read(SelectHeads("", "s.id = $1"), {id}));
  return rows.empty() ? std::nullopt : std::optional(HeadOf(rows[0]));
}

absl::StatusOr<std::optional<Listing>> Store::Find(const std::string& id) {
  SONDE_ASSIGN_OR_RETURN(SqlRows rows, database_->Read(SelectHeads(kListingColumns, "s.id = $1"), {id}));
  return rows.empty() ? std::nullopt : std::optional(ListingOf(rows[0]));
}

absl::StatusOr<std::vector<Listing>> Store::List(const std::string& after, std::int64_t limit) {
  SONDE_ASSIGN_OR_RETURN(
      const SqlRows sizes,
      database_->Read("SELECT CAST(length(description) AS BIGINT) FROM sessions WHERE id > $1 ORDER BY id LIMIT $2",
                      {after, limit}));
  SONDE_ASSIGN_OR_RETURN(SqlRows rows, database_->Read(SelectHeads(kListingColumns, "s.id > $1 ORDER BY s.id LIMIT $2"),
                                                       {after, CountThatFits(sizes)}));
  std::vector<Listing> listings;
  for (auto& row : rows) listings.push_back(ListingOf(row));
  return listings;
}

absl::StatusOr<std::vector<Entry>> Store::Read(std::int64_t log, std::int64_t first, std::int64_t last) {
  const std::string range = " FROM records WHERE log = $1 AND version BETWEEN $2 AND $3 ORDER BY version";
  if (last > first) {
    SONDE_ASSIGN_OR_RETURN(const SqlRows sizes, database_->Read("SELECT CAST(length(record) AS BIGINT)" + range,
                                                                {log, first, std::min(last, first + kReadEntries)}));
    last = first + CountThatFits(sizes) - 1;
  }
  SONDE_ASSIGN_OR_RETURN(SqlRows rows, database_->Read("SELECT version, request_id, progress, record, checksum" + range,
                                                       {log, first, last}));
  if (rows.empty()) return StoreConflict();
  std::vector<Entry> entries;
  for (auto& row : rows) {
    const std::int64_t version = first + std::ssize(entries);
    entries.emplace_back(version, std::move(row[1].bytes), std::move(row[2].bytes), std::move(row[3].bytes));
    if (row[0].number != version || row[4].number != entries.back().checksum) {
      return StoreCorrupt(absl::StrCat("record ", version, " of this session is missing or damaged"));
    }
  }
  return entries;
}

absl::StatusOr<bool> Store::Contains(const Head& head) {
  SONDE_ASSIGN_OR_RETURN(
      const SqlRows rows,
      database_->Read("SELECT checksum FROM records WHERE log = $1 AND version = $2", {head.log, head.version}));
  return !rows.empty() && rows[0][0].number == head.checksum;
}

absl::StatusOr<std::optional<std::int64_t>> Store::FindRequest(std::int64_t log, const std::string& request_id) {
  SONDE_ASSIGN_OR_RETURN(
      const SqlRows rows,
      database_->Read("SELECT version FROM records WHERE log = $1 AND request_id = $2 AND length(request_id) > 0",
                      {log, request_id}));
  return rows.empty() ? std::nullopt : std::optional(rows[0][0].number);
}

absl::Status Store::Create(const std::string& id, std::int64_t log, const std::string& description,
                           const std::vector<Entry>& entries) {
  return database_->Write([&](SqlConnection& connection) {
    SONDE_RETURN_IF_ERROR(connection.Do("INSERT INTO sessions VALUES ($1, $2, $3)", {id, log, description}));
    for (const Entry& entry : entries) SONDE_RETURN_IF_ERROR(Insert(connection, log, entry));
    return absl::OkStatus();
  });
}

absl::Status Store::Append(std::int64_t log, absl::FunctionRef<const Addition*()> make) {
  return database_->Write([&](SqlConnection& connection) {
    SONDE_RETURN_IF_ERROR(connection.Lock(log));
    const Addition* addition = make();
    if (addition == nullptr) return absl::OkStatus();
    if (addition->after.log != log) return StoreConflict();
    SONDE_RETURN_IF_ERROR(ExpectHead(connection, addition->after));
    SONDE_RETURN_IF_ERROR(Insert(connection, log, addition->entry));
    if (!addition->description) return absl::OkStatus();
    return connection.Do("UPDATE sessions SET description = $2 WHERE log = $1", {log, *addition->description});
  });
}

absl::Status Store::Delete(const std::string& id, const Head& head, bool force, const std::string& request_id) {
  return database_->Write([&](SqlConnection& connection) -> absl::Status {
    SONDE_RETURN_IF_ERROR(connection.Lock(head.log));
    if (!force) SONDE_RETURN_IF_ERROR(ExpectHead(connection, head));
    SONDE_ASSIGN_OR_RETURN(const SqlRows gone,
                           connection.Run("DELETE FROM sessions WHERE log = $1 RETURNING log", {head.log}));
    if (gone.empty()) return StoreConflict();
    SONDE_RETURN_IF_ERROR(connection.Do("DELETE FROM records WHERE log = $1", {head.log}));
    if (request_id.empty()) return absl::OkStatus();
    return connection.Do("INSERT INTO deletions VALUES ($1, $2)", {id, request_id});
  });
}

absl::StatusOr<bool> Store::WasDeleted(const std::string& id, const std::string& request_id) {
  SONDE_ASSIGN_OR_RETURN(
      const SqlRows rows,
      database_->Read("SELECT id FROM deletions WHERE id = $1 AND request_id = $2", {id, request_id}));
  return !rows.empty();
}

absl::StatusOr<std::filesystem::path> Store::Backup() {
  SONDE_ASSIGN_OR_RETURN(std::filesystem::path copy, database_->Backup());
  const absl::Status sound = CheckRecords();
  if (sound.ok()) return copy;
  const std::string suspect = copy.string() + ".suspect";
  std::error_code ignored;
  std::filesystem::rename(copy, suspect, ignored);
  return Error(sound.code(), ReasonOf(sound), absl::StrCat(sound.message(), "; the copy is ", suspect));
}

absl::Status Store::CheckRecords() {
  SONDE_ASSIGN_OR_RETURN(const SqlRows heads, database_->Read(SelectHeads(", s.id", "TRUE"), {}));
  for (const auto& row : heads) {
    const Head head = HeadOf(row);
    for (std::int64_t next = 1; next <= head.version;) {
      const absl::StatusOr<std::vector<Entry>> entries = Read(head.log, next, head.version);
      if (absl::IsAborted(entries.status())) break;  // deleted meanwhile
      if (absl::IsDataLoss(entries.status())) return StoreCorrupt("the session " + Quote(row[3].bytes) + " is damaged");
      SONDE_RETURN_IF_ERROR(entries.status());
      next += std::ssize(*entries);
    }
  }
  return absl::OkStatus();
}

}  // namespace sonde
