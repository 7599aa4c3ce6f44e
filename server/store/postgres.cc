// PostgreSQL through libpq, with prepared statements and binary values.
#include <endian.h>
#include <libpq-fe.h>

#include <array>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "store/pool.h"
#include "store/schema.h"

namespace sonde {
namespace {

constexpr int kPostgresConnections = 8;  // for reading, and as many for writing
constexpr Oid kByteaType = 17;
constexpr Oid kBigintType = 20;
constexpr int kBinary = 1;

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// Arguments in the parallel arrays that libpq takes.
struct PgArguments {
  PgArguments(SqlArguments arguments) {
    numbers.reserve(arguments.size());  // `values` points into it
    for (const auto& argument : arguments) {
      if (const auto* number = std::get_if<std::int64_t>(&argument)) {
        Add(kBigintType, {reinterpret_cast<const char*>(&numbers.emplace_back(htobe64(*number))), sizeof *number});
      } else {
        Add(kByteaType, std::get<std::string_view>(argument));
      }
    }
  }

  void Add(Oid type, std::string_view bytes) {
    types.push_back(type);
    values.push_back(bytes.empty() ? "" : bytes.data());  // a null pointer would mean NULL
    lengths.push_back(static_cast<int>(bytes.size()));
    formats.push_back(kBinary);
  }

  std::vector<std::uint64_t> numbers;
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

SqlRows RowsOf(const PGresult* result) {
  SqlRows rows(PQntuples(result), std::vector<SqlCell>(PQnfields(result)));
  for (int i = 0; i < std::ssize(rows); ++i) {
    for (int j = 0; j < std::ssize(rows[i]); ++j) {
      if (PQgetisnull(result, i, j) != 0) continue;
      if (PQftype(result, j) == kBigintType) {
        std::uint64_t number = 0;
        std::memcpy(&number, PQgetvalue(result, i, j), sizeof number);
        rows[i][j].number = static_cast<std::int64_t>(be64toh(number));
      } else {
        rows[i][j].bytes.assign(PQgetvalue(result, i, j), PQgetlength(result, i, j));
      }
    }
  }
  return rows;
}

class PostgresConnection : public SqlConnection {
 public:
  static absl::StatusOr<std::unique_ptr<SqlConnection>> Open(const std::string& url) {
    // The URL comes last, so that it overrides these defaults. They turn a silent network into an error.
    const std::array<const char*, 6> keys = {"connect_timeout",  "keepalives_idle", "tcp_user_timeout",
                                             "application_name", "dbname",          nullptr};
    const std::array<const char*, 6> values = {"5", "10", "30000", "sonde", url.c_str(), nullptr};
    auto connection = std::make_unique<PostgresConnection>(PQconnectdbParams(keys.data(), values.data(), 1));
    if (PQstatus(connection->handle_.get()) != CONNECTION_OK) return connection->Failure(nullptr);
    // A replica that freezes must not keep a session locked, and no database default may weaken a commit.
    SONDE_RETURN_IF_ERROR(connection->Do("SET idle_in_transaction_session_timeout = '60s'"));
    SONDE_RETURN_IF_ERROR(connection->Do(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"));
    return connection;
  }

  explicit PostgresConnection(PGconn* handle) : handle_(handle, PQfinish) {
    PQsetNoticeProcessor(
        handle, [](void*, const char*) {}, nullptr);
  }

  absl::StatusOr<SqlRows> Run(const std::string& sql, SqlArguments arguments) override {
    const PgArguments packed(arguments);
    const int count = static_cast<int>(arguments.size());
    if (!prepared_.contains(sql)) {
      const std::string name = std::to_string(prepared_.size());
      const PgResult result(PQprepare(handle_.get(), name.c_str(), sql.c_str(), count, packed.types.data()), PQclear);
      if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) return Failure(result.get());
      prepared_[sql] = name;
    }
    const PgResult result(PQexecPrepared(handle_.get(), prepared_[sql].c_str(), count, packed.values.data(),
                                         packed.lengths.data(), packed.formats.data(), kBinary),
                          PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) return Failure(result.get());
    return RowsOf(result.get());
  }

  absl::Status Lock(std::int64_t key) override { return Do("SELECT pg_advisory_xact_lock($1)", {key}); }

  absl::StatusOr<SqlRows> Tables() override {
    return Run("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()", {});
  }

 private:
  absl::Status Failure(const PGresult* result) const {
    const std::string detail(absl::StripAsciiWhitespace(PQerrorMessage(handle_.get())));
    const absl::string_view state = absl::NullSafeStringView(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    if (absl::StartsWith(state, "23")) return StoreConflict();
    if (state == "53100") return StoreFull(detail);
    if (state == "XX001" || state == "XX002") return StoreCorrupt(detail);
    return StoreUnavailable(detail);
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  absl::flat_hash_map<std::string, std::string> prepared_;
};

class Postgres : public Database {
 public:
  explicit Postgres(const ConnectionPool::Opener& open)
      : readers_(kPostgresConnections, open), writers_(kPostgresConnections, open) {}

  // Read and Write both try a second connection, since an idle one may have outlived a restart of the database.
  absl::StatusOr<SqlRows> Read(const std::string& sql, SqlArguments arguments) override {
    absl::StatusOr<SqlRows> rows = readers_.Run(sql, arguments);
    if (absl::IsUnavailable(rows.status())) rows = readers_.Run(sql, arguments);
    return rows;
  }

  absl::Status Write(Transaction body) override {
    bool begun = false;
    const auto transact = [&](SqlConnection& connection) {
      // Each statement after Lock must see what the lock's last holder wrote.
      SONDE_RETURN_IF_ERROR(connection.Do("BEGIN ISOLATION LEVEL READ COMMITTED"));
      begun = true;
      const absl::Status status = body(connection);
      if (status.ok()) return connection.Do("COMMIT");
      const absl::Status undone = connection.Do("ROLLBACK");
      return undone.ok() ? status : undone;
    };
    const absl::Status status = writers_.With(transact);
    return begun ? status : writers_.With(transact);
  }

  absl::Status Ping() override {
    SONDE_ASSIGN_OR_RETURN(const SqlRows rows, Read("SELECT 1 WHERE has_table_privilege('records', 'INSERT') AND "
                                                    "current_setting('transaction_read_only') = 'off'",
                                                    {}));
    return rows.empty() ? StoreUnavailable("it is read-only, or this role may not write to it") : absl::OkStatus();
  }

  absl::StatusOr<std::filesystem::path> Backup() override {
    return Error(absl::StatusCode::kFailedPrecondition, "USE_PG_DUMP",
                 "this server's store is PostgreSQL; back it up with pg_dump, which is safe while it runs");
  }

 private:
  // Apart, because a transaction may read while it holds a writer.
  ConnectionPool readers_;
  ConnectionPool writers_;
};

// A bare / or @ in a password moves part of it into another field, which libpq's errors would then show.
bool IsSound(const std::string& url, const PQconninfoOption* options) {
  const std::size_t start = url.find("://") + 3;
  const std::size_t last = url.rfind('@', url.find('?'));
  if (last != std::string::npos && url.find_first_of("/@", start) != last) return false;
  while (options->keyword != nullptr && options->keyword != std::string_view("port")) ++options;
  return absl::NullSafeStringView(options->val).find_first_not_of("0123456789,") == absl::string_view::npos;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url) {
  // libpq's own message would repeat the URL, with its password.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(PQconninfoParse(url.c_str(), nullptr),
                                                                            PQconninfoFree);
  if (!parsed || !IsSound(url, parsed.get())) {
    return Error(absl::StatusCode::kInvalidArgument, "INVALID_STORE_URL",
                 "the store's URL must be like postgresql://user:password@host:5432/database, with special "
                 "characters percent-encoded");
  }
  auto database = std::make_unique<Postgres>([url] { return PostgresConnection::Open(url); });
  SONDE_RETURN_IF_ERROR(Migrate(*database));
  SONDE_RETURN_IF_ERROR(database->Ping());
  return database;
}

}  // namespace sonde
