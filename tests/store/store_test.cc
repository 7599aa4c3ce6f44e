#include "store/store.h"

#include "store/sqlite_connection.h"
#include "support/postgres.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using test::IsError;
using test::Ok;

test::PostgresServer& SharedPostgres() {
  static test::PostgresServer server;
  return server;
}

Head Begin(Store& store, const std::string& id, std::int64_t log, const std::string& record = "first") {
  const std::vector<Entry> entries = {{1, "", "progress 1", record}};
  EXPECT_EQ(store.Create(id, log, "about " + id, entries), absl::OkStatus());
  return {log, 1, entries[0].checksum};
}

// Moves `head` on if it succeeds.
absl::Status Add(Store& store, Head& head, const std::string& record, const std::string& request_id = "",
                 std::optional<std::string> description = {}) {
  const Store::Addition addition{
      head, {head.version + 1, request_id, "after " + record.substr(0, 9), record}, std::move(description)};
  SONDE_RETURN_IF_ERROR(store.Append(head.log, [&] { return &addition; }));
  head = {head.log, addition.entry.version, addition.entry.checksum};
  return absl::OkStatus();
}

std::vector<std::string> RecordsOf(Store& store, const std::string& id) {
  const Head head = Ok(store.FindHead(id)).value();
  std::vector<std::string> records;
  while (std::ssize(records) < head.version) {
    for (Entry& entry : Ok(store.Read(head.log, std::ssize(records) + 1, head.version)))
      records.push_back(entry.record);
  }
  return records;
}

class Contract : public testing::TestWithParam<std::string> {
 protected:
  // As another process would see it.
  Store& Other() {
    if (GetParam() == "Memory") return store;
    return *others_.emplace_back(Ok(Store::Open(location_)));
  }

 private:
  test::TempDir folder_;
  std::string location_ = GetParam() == "Postgres" ? SharedPostgres().NewDatabase()
                          : GetParam() == "Sqlite" ? folder_ / "sonde.db"
                                                   : ":memory:";
  std::unique_ptr<Store> store_ = Ok(Store::Open(location_));
  std::vector<std::unique_ptr<Store>> others_;

 protected:
  Store& store = *store_;
};

INSTANTIATE_TEST_SUITE_P(Stores, Contract, testing::Values("Sqlite", "Postgres", "Memory"),
                         [](const auto& info) { return info.param; });

TEST_P(Contract, KeepsAnyBytesInOrder) {
  const std::string odd("'; --\0\xff$1", 9);
  EXPECT_EQ(Ok(store.FindHead(odd)), std::nullopt);
  Head head = Begin(store, odd, -5, "");
  ASSERT_TRUE(Add(store, head, odd, odd).ok());
  ASSERT_TRUE(Add(store, head, "third", "", "changed").ok());

  Store& other = Other();
  EXPECT_THAT(RecordsOf(other, odd), testing::ElementsAre("", odd, "third"));
  const Listing listing = Ok(other.Find(odd)).value();
  EXPECT_EQ(listing.head, head);
  EXPECT_EQ(listing.description, "changed");
  EXPECT_EQ(listing.progress, "after third");
  EXPECT_EQ(Ok(other.FindRequest(-5, odd)), 2);
  EXPECT_EQ(Ok(other.FindRequest(-5, "")), std::nullopt);
  EXPECT_EQ(other.Ping(), absl::OkStatus());
}

TEST_P(Contract, AppendsOnlyAtTheEndAndOncePerRequest) {
  Head head = Begin(store, "a", 1);
  Head stale = head;
  ASSERT_TRUE(Add(store, head, "second", "r").ok());
  EXPECT_TRUE(absl::IsAborted(Add(Other(), stale, "rival")));
  Head forked{1, 2, head.checksum + 1};
  EXPECT_TRUE(absl::IsAborted(Add(store, forked, "from another past")));
  EXPECT_TRUE(absl::IsAborted(Add(store, head, "again", "r", "lost")));
  EXPECT_THAT(RecordsOf(store, "a"), testing::ElementsAre("first", "second"));
  EXPECT_EQ(Ok(store.Find("a")).value().description, "about a");
  EXPECT_TRUE(Ok(store.Contains(stale)));
  EXPECT_FALSE(Ok(store.Contains(forked)));
}

TEST_P(Contract, CreatesWhollyOrNotAtAll) {
  Begin(store, "a", 1);
  EXPECT_TRUE(absl::IsAborted(store.Create("a", 2, "", {{1, "", "", "x"}})));
  EXPECT_TRUE(absl::IsAborted(store.Create("b", 3, "", {{1, "r", "", "x"}, {2, "r", "", "y"}})));
  EXPECT_EQ(Ok(store.FindHead("b")), std::nullopt);
  EXPECT_TRUE(absl::IsAborted(store.Read(3, 1, 1).status()));
}

TEST_P(Contract, DeletesOnlyWhatTheCallerSaw) {
  Head head = Begin(store, "a", 1);
  const Head stale = head;
  ASSERT_TRUE(Add(store, head, "result").ok());
  EXPECT_TRUE(absl::IsAborted(store.Delete("a", stale, false, "d")));
  EXPECT_FALSE(Ok(store.WasDeleted("a", "d")));
  ASSERT_TRUE(store.Delete("a", stale, true, "d").ok());
  EXPECT_TRUE(Ok(store.WasDeleted("a", "d")));

  Begin(store, "a", 2);
  EXPECT_TRUE(absl::IsAborted(Add(store, head, "late")));
  EXPECT_TRUE(absl::IsAborted(store.Delete("a", head, true, "")));
  EXPECT_THAT(RecordsOf(store, "a"), testing::ElementsAre("first"));
}

TEST_P(Contract, ListsByIdAndReadsLargeLogsInParts) {
  Head head = Begin(store, "b", 1);
  Begin(store, "a", 2);
  Begin(store, "B", 3);
  EXPECT_THAT(Ok(store.List("", 2)),
              testing::ElementsAre(testing::Field(&Listing::id, "B"), testing::Field(&Listing::id, "a")));
  EXPECT_THAT(Ok(store.List("a", 9)), testing::ElementsAre(testing::Field(&Listing::id, "b")));

  const std::string large(3 << 20, 'x');
  ASSERT_TRUE(Add(store, head, large).ok());
  ASSERT_TRUE(Add(store, head, "last").ok());
  EXPECT_EQ(Ok(store.Read(1, 1, 3)).size(), 1);
  EXPECT_TRUE(RecordsOf(store, "b") == (std::vector<std::string>{"first", large, "last"}));
}

TEST_P(Contract, NoProcessComesBetweenMakingAnEntryAndAppendingIt) {
  Begin(store, "a", 1);
  std::vector<std::jthread> writers;
  for (Store* mine : {&store, &Other(), &Other()}) {
    writers.emplace_back([mine] {
      for (int round = 0; round < 20; ++round) {
        std::optional<Store::Addition> addition;
        const absl::Status status = mine->Append(1, [&] {
          const Head head = Ok(mine->FindHead("a")).value();
          return &addition.emplace(Store::Addition{head, {head.version + 1, "", "", "x"}});
        });
        EXPECT_EQ(status, absl::OkStatus());
      }
    });
  }
  writers.clear();
  EXPECT_EQ(Ok(store.FindHead("a")).value().version, 61);
}

TEST_P(Contract, AWriteThatIsRefusedSparesThoseBesideIt) {
  std::vector<std::jthread> writers;
  writers.reserve(8);
  for (int i = 0; i < 8; ++i) {
    writers.emplace_back([this, i] {
      Head head = Begin(store, std::to_string(i), i);
      for (int round = 0; round < 10; ++round) {
        EXPECT_EQ(Add(store, head, "x", "request " + std::to_string(round / 2)).ok(), round % 2 == 0);
      }
    });
  }
  writers.clear();
  for (const Listing& listing : Ok(store.List("", 100))) EXPECT_EQ(listing.head.version, 6);
}

std::string BytesOf(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

class SqliteFile : public testing::Test {
 protected:
  void Sql(const std::string& sql) const { ASSERT_EQ(Ok(SqliteConnection::Open(file))->Do(sql), absl::OkStatus()); }

  void Fill() const {
    const auto store = Ok(Store::Open(file));
    Head head = Begin(*store, "a", 1);
    for (int i = 0; i < 20; ++i) ASSERT_TRUE(Add(*store, head, std::string(2000, 'x')).ok());
  }

  void ExpectRefusal(const std::string& reason) const {
    const std::string before = BytesOf(file);
    const absl::Status status = Store::Open(file).status();
    EXPECT_EQ(ReasonOf(status), reason) << status;
    EXPECT_THAT(status.ToString(), testing::HasSubstr(file));
    EXPECT_TRUE(BytesOf(file) == before);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  }

  test::TempDir folder;
  std::string file = folder / "sonde.db";
};

TEST_F(SqliteFile, OtherFilesAreRefusedUntouched) {
  for (const std::string& text : {std::string("x"), std::string("x,y\n1,2\n"), std::string(5000, 'x')}) {
    std::ofstream(file) << text;
    ExpectRefusal("NOT_A_STORE");
  }
  fs::resize_file(file, 0);
  Sql("CREATE TABLE sessions (user TEXT)");
  ExpectRefusal("NOT_A_STORE");
  EXPECT_EQ(ReasonOf(Store::Open(folder.path()).status()), "NOT_A_STORE");
  EXPECT_EQ(ReasonOf(Store::Open("mysql://db/sonde").status()), "INVALID_STORE_URL");
}

TEST_F(SqliteFile, ANewerOneIsRefusedUntouched) {
  Fill();
  Sql("UPDATE sonde_format SET version = 99");
  ExpectRefusal("STORE_TOO_NEW");
}

TEST_F(SqliteFile, ACorruptOneIsRefusedUntouched) {
  Fill();
  const std::string whole = BytesOf(file);
  fs::resize_file(file, whole.size() / 2);
  ExpectRefusal("STORE_CORRUPT");
  std::ofstream(file) << whole.substr(0, whole.size() - 4096) << std::string(4096, '\xff');
  ExpectRefusal("STORE_CORRUPT");
}

TEST_F(SqliteFile, AFlippedBitInARecordIsNoticed) {
  Fill();
  std::string bytes = BytesOf(file);
  bytes[bytes.rfind(std::string(1000, 'x'))] ^= 1;
  std::ofstream(file) << bytes;
  EXPECT_THAT(Ok(Store::Open(file))->Read(1, 1, 21).status(), IsError(StatusCode::kDataLoss, "damaged"));
  EXPECT_THAT(Ok(Store::Open(file))->Backup().status(), IsError(StatusCode::kDataLoss, "\"a\" is damaged"));
  EXPECT_EQ(fs::directory_iterator(folder / "backups")->path().extension(), ".suspect");
}

TEST_F(SqliteFile, NoWriteIsAcknowledgedOnceAFileHasGone) {
  for (const char* suffix : {"", "-wal"}) {
    const test::TempDir own;
    const auto store = Ok(Store::Open(own / "sonde.db"));
    Head head = Begin(*store, "a", 1);
    fs::rename(own / "sonde.db" + suffix, own / "aside");
    EXPECT_THAT(Add(*store, head, "second"), IsError(StatusCode::kUnavailable, "moved"));
    EXPECT_FALSE(store->Ping().ok());
  }
}

TEST_F(SqliteFile, AnotherStoresLogIsNeitherAppliedNorDestroyed) {
  const auto store = Ok(Store::Open(file));
  Head head = Begin(*store, "a", 1);
  const std::string restored = Ok(store->Backup());
  ASSERT_TRUE(Add(*store, head, "second").ok());
  std::ofstream(folder / "empty.db").close();
  for (const std::string& other : {restored, folder / "empty.db", folder / "gone.db"}) {
    fs::copy(file + "-wal", other + "-wal");
    EXPECT_EQ(ReasonOf(Store::Open(other).status()), "STRAY_LOG") << other;
    EXPECT_TRUE(BytesOf(other + "-wal") == BytesOf(file + "-wal"));
  }
}

TEST_F(SqliteFile, ItsFoldersAreMadeAndArePrivate) {
  const auto store = Ok(Store::Open(folder / "lab/it's/sonde.db"));
  Begin(*store, "a", 1);
  const fs::path backup = Ok(store->Backup());
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
  EXPECT_THAT(RecordsOf(*Ok(Store::Open(backup)), "a"), testing::ElementsAre("first"));
}

TEST_F(SqliteFile, ManyCanOpenANewOneAtOnce) {
  std::vector<std::jthread> openers;
  openers.reserve(8);
  for (int i = 0; i < 8; ++i) openers.emplace_back([this, i] { Begin(*Ok(Store::Open(file)), std::to_string(i), i); });
  openers.clear();
  EXPECT_EQ(Ok(Ok(Store::Open(file))->List("", 100)).size(), 8);
}

TEST_F(SqliteFile, ReadsAndBackupsDoNotWaitForAWrite) {
  const auto store = Ok(Store::Open(file));
  Begin(*store, "a", 1);
  const absl::Status status = store->Append(1, [&] {
    std::jthread([&] { EXPECT_TRUE(store->Ping().ok() && store->Backup().ok()); }).join();
    return nullptr;
  });
  EXPECT_EQ(status, absl::OkStatus());
}

TEST(PostgresDatabase, OthersAndNewerOnesAreRefused) {
  const std::string foreign = SharedPostgres().NewDatabase();
  SharedPostgres().Sql(foreign, "CREATE TABLE payroll (name TEXT)");
  EXPECT_THAT(Store::Open(foreign).status(), IsError(StatusCode::kFailedPrecondition, "payroll"));

  SharedPostgres().Sql(foreign, "CREATE SCHEMA lab");
  const std::string beside = foreign + "&options=-csearch_path%3Dlab";
  Ok(Store::Open(beside));
  SharedPostgres().Sql(beside, "UPDATE sonde_format SET version = 99");
  EXPECT_EQ(ReasonOf(Store::Open(beside).status()), "STORE_TOO_NEW");
}

TEST(PostgresDatabase, ABadUrlIsNotRepeated) {
  for (const char* url : {"postgresql://user:secret%zz@/sonde", "postgresql://user:secret/a@127.0.0.1/sonde",
                          "postgresql://user:a@secret@127.0.0.1/sonde", "postgresql:/user:secret@127.0.0.1/sonde",
                          "host=127.0.0.1 password=secret", "~/secret.db"}) {
    const absl::Status status = Store::Open(url).status();
    EXPECT_EQ(ReasonOf(status), "INVALID_STORE_URL") << url;
    EXPECT_THAT(status.ToString(), testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(PostgresDatabase, OneThatCannotBeWrittenIsNotReady) {
  const std::string url = SharedPostgres().NewDatabase();
  Ok(Store::Open(url));
  SharedPostgres().Sql(url, "CREATE ROLE clerk LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk");
  const auto store = Ok(Store::Open(url + "&user=clerk"));
  SharedPostgres().Sql(url, "REVOKE INSERT ON records FROM clerk");
  EXPECT_THAT(store->Ping(), IsError(StatusCode::kUnavailable, "may not write"));
  EXPECT_FALSE(Store::Open(url + "&options=-cdefault_transaction_read_only%3Don").ok());
}

TEST(PostgresDatabase, TheFirstCallAfterARestartSucceeds) {
  const std::string url = SharedPostgres().NewDatabase();
  const auto watched = Ok(Store::Open(url));
  const auto idle = Ok(Store::Open(url));
  Head head = Begin(*idle, "a", 1);
  ASSERT_TRUE(idle->Ping().ok());
  SharedPostgres().Crash();
  EXPECT_TRUE(absl::IsUnavailable(watched->Ping()));
  SharedPostgres().Start();
  EXPECT_EQ(watched->Ping(), absl::OkStatus());
  EXPECT_EQ(Add(*idle, head, "second"), absl::OkStatus());
  EXPECT_THAT(RecordsOf(*idle, "a"), testing::ElementsAre("first", "second"));
}

TEST(PostgresDatabase, ADumpRestores) {
  const std::string url = SharedPostgres().NewDatabase();
  const auto store = Ok(Store::Open(url));
  Head head = Begin(*store, "a", 1);
  EXPECT_EQ(ReasonOf(store->Backup().status()), "USE_PG_DUMP");
  SharedPostgres().Run({"pg_dump", "--format=custom", "--file=sonde.dump", url});
  ASSERT_TRUE(Add(*store, head, "after the dump").ok());

  const std::string restored = SharedPostgres().NewDatabase();
  SharedPostgres().Run({"pg_restore", "--dbname", restored, "sonde.dump"});
  EXPECT_THAT(RecordsOf(*Ok(Store::Open(restored)), "a"), testing::ElementsAre("first"));
}

}  // namespace
}  // namespace sonde
