// Faults under concurrent load. Afterwards every acknowledged write is checked against the store.
// SONDE_FAULTS=long runs many more rounds.
#include <sys/resource.h>

#include <deque>
#include <random>

#include "base/errors.h"
#include "faults/crowd.h"
#include "faults/disk.h"
#include "harness/http.h"
#include "support/postgres.h"

namespace sonde::test {
namespace {

using testing::Each;
using testing::IsEmpty;

void ExpectSound(Crowd& crowd, const Door& door, int faults, const char* kind) {
  EXPECT_THAT(crowd.Audit(door), IsEmpty());
  EXPECT_GT(crowd.retried(), 0);
  std::cout << faults << " " << kind << ", " << crowd.acknowledged() << " calls acknowledged, " << crowd.retried()
            << " of them after a retry\n";
}

// Some cuts come while the store is being made or recovered.
void CutPower(int cuts, FaultyDisk& disk, const std::string& store, Crowd& crowd) {
  std::mt19937 random(1);
  for (int cut = 0; cut < cuts; ++cut) {
    disk.CutPowerAfter(cut < 10 ? 3 * cut : static_cast<int>(random() % (cut % 20 == 0 ? 4000 : 300)));
    if (const auto sessions = Sessions::Open({store}); sessions.ok()) {
      crowd.StartUntilFailure(Door(**sessions));
      crowd.Join();
    }
    disk.Reboot();
  }
}

TEST(Faults, KillsLoseNothing) {
  const TempDir folder;
  const std::vector<std::string> flags = {"--store=" + folder / "sonde.db", "--http_listen=off"};
  const int kills = Rounds(12, 1000);
  std::mt19937 random(1);
  Crowd crowd(8);
  for (int kill = 0; kill < kills; ++kill) {
    ServerProcess server(flags);
    crowd.StartUntilFailure(Door(server.address()));
    crowd.Await(1 + static_cast<int>(random() % 30));
    server.Kill();
    ASSERT_THAT(crowd.Join(), Each(IsError(absl::StatusCode::kUnavailable, "")));
  }
  const ServerProcess server(flags);
  ExpectSound(crowd, Door(server.address()), kills, "kills");
}

TEST(Faults, PowerCutsLoseNothing) {
  const TempDir folder;
  FaultyDisk disk;
  Crowd crowd(8);
  const int cuts = Rounds(40, 1000);
  CutPower(cuts, disk, folder / "sonde.db", crowd);
  ExpectSound(crowd, Door(*Ok(Sessions::Open({folder / "sonde.db"}))), cuts, "power cuts");
}

TEST(Faults, TheAuditNoticesADiskThatDoesNotSync) {
  const TempDir folder;
  FaultyDisk disk;
  Crowd crowd(4);
  Ok(Sessions::Open({folder / "sonde.db"}));
  disk.IgnoreSyncs();
  {
    const auto sessions = Ok(Sessions::Open({folder / "sonde.db"}));
    disk.CutPowerAfter(400);
    crowd.StartUntilFailure(Door(*sessions));
    crowd.Join();
  }
  disk.Reboot();
  EXPECT_THAT(crowd.Audit(Door(*Ok(Sessions::Open({folder / "sonde.db"})))), testing::Not(IsEmpty()));
}

TEST(Faults, AFullDiskFailsWritesAndLosesNothing) {
  const TempDir folder;
  FaultyDisk disk;
  const auto sessions = Ok(Sessions::Open({folder / "sonde.db"}));
  Crowd crowd(8);
  const int fillings = Rounds(8, 15);
  for (int filling = 0; filling < fillings; ++filling) {
    disk.LeaveFree(100'000 + 7'001 * filling);
    crowd.StartUntilFailure(Door(*sessions));
    ASSERT_THAT(crowd.Join(), Each(IsError(absl::StatusCode::kResourceExhausted, "disk is full")));
    Ok(sessions->ListTrials(Json(R"({"session_id": "campaign-0"})"), {}));
  }
  EXPECT_EQ(ReasonOf(sessions->BackupStore({}, {}).status()), "STORE_FULL");
  EXPECT_TRUE(std::filesystem::is_empty(folder / "backups"));
  disk.LeaveFree(1 << 30);
  ExpectSound(crowd, Door(*sessions), fillings, "full disks");
}

TEST(Faults, AServerThatCannotGrowItsFilesRecoversWhenItCan) {
  const ServerProcess server;
  const Door door(server.address());
  rlimit usual{};
  ASSERT_EQ(prlimit(server.pid(), RLIMIT_FSIZE, nullptr, &usual), 0);
  const rlimit small{500'000, usual.rlim_max};
  ASSERT_EQ(prlimit(server.pid(), RLIMIT_FSIZE, &small, nullptr), 0);
  Crowd crowd(8);
  crowd.StartUntilFailure(door);
  EXPECT_THAT(crowd.Join(), Each(IsError(absl::StatusCode::kUnavailable, "store")));
  ASSERT_EQ(prlimit(server.pid(), RLIMIT_FSIZE, &usual, nullptr), 0);
  ExpectSound(crowd, door, 1, "file size limit");
}

// Runs 32 clients on three replicas, of which one is killed in each round.
void KillReplicas(const std::string& store, int rounds, const std::function<void(int, const ServerProcess&)>& also) {
  std::deque<ServerProcess> replicas;
  std::vector<Door> doors;
  doors.reserve(3);
  for (int i = 0; i < 3; ++i) doors.emplace_back(replicas.emplace_back(std::vector{"--store=" + store}).address());
  Crowd crowd(32);
  crowd.StartRetrying(doors);
  for (int round = 0; round < rounds; ++round) {
    ServerProcess& replica = replicas[round % 3];
    crowd.Await(50);
    replica.Kill();
    crowd.Await(20);
    replica.Start();
    also(round, replica);
  }
  crowd.Await(100);
  crowd.Stop();
  ExpectSound(crowd, Door(replicas[0].address()), rounds, "replicas killed");
}

TEST(Faults, ProcessesShareOneFileWhileSomeDie) {
  const TempDir folder;
  KillReplicas(folder / "sonde.db", Rounds(3, 60), [](int, const ServerProcess&) {});
}

TEST(Faults, ReplicasShareOnePostgresWhileTheyDieAndItRestarts) {
  PostgresServer postgres;
  int restarts = 0;
  KillReplicas(postgres.NewDatabase(), Rounds(4, 100), [&](int round, const ServerProcess& replica) {
    if (round % 4 != 1) return;
    const auto readiness_becomes = [&](int status) {
      return Eventually([&] { return Curl(replica.http_address() + "/readyz").status == status; });
    };
    postgres.Crash();
    EXPECT_TRUE(readiness_becomes(503));
    postgres.Start();
    EXPECT_TRUE(readiness_becomes(200));
    ++restarts;
  });
  std::cout << restarts << " crashes of the database\n";
}

}  // namespace
}  // namespace sonde::test
