#include "rpc/admission.h"

#include <atomic>
#include <list>
#include <thread>

#include "base/errors.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using Ticket = Admission::Ticket;
constexpr std::size_t kMiB = 1 << 20;

// A call that gives up as soon as it has had to wait.
bool GetsTurn(Ticket& ticket, const std::string& owner) {
  return ticket.Enter(Lane::kModel).ok() && ticket.AwaitTurn(owner, [] { return true; }).ok();
}

TEST(Admission, AFullLaneLeavesTheOthersOpen) {
  Admission admission({.calls = 1});
  {
    Ticket fit(admission), second_fit(admission), report(admission);
    EXPECT_TRUE(fit.Enter(Lane::kModel).ok());
    EXPECT_EQ(ReasonOf(second_fit.Enter(Lane::kModel)), "OVERLOADED");
    EXPECT_TRUE(report.Enter(Lane::kWrite).ok());
  }
  EXPECT_TRUE(Ticket(admission).Enter(Lane::kModel).ok());
}

TEST(Admission, ALightSessionPassesAHeavyOnesQueue) {
  Admission admission({.turns = 3});
  Ticket first(admission), second(admission), third(admission), light(admission), late(admission);
  EXPECT_TRUE(GetsTurn(first, "heavy"));
  EXPECT_TRUE(GetsTurn(second, "heavy"));
  EXPECT_FALSE(GetsTurn(third, "heavy"));
  EXPECT_TRUE(GetsTurn(light, "light"));
  EXPECT_FALSE(GetsTurn(late, "another"));
  EXPECT_EQ(admission.load().waiting, 2);
}

TEST(Admission, OneSessionCannotFillALane) {
  Admission admission({.calls = 4});
  Ticket first(admission), second(admission), third(admission), light(admission);
  EXPECT_TRUE(GetsTurn(first, "heavy") && GetsTurn(second, "heavy"));
  EXPECT_EQ(ReasonOf(third.AwaitTurn("heavy", [] { return true; })), "OVERLOADED");
  EXPECT_TRUE(GetsTurn(light, "light"));
}

TEST(Admission, ACrowdIsServedAFewAtATime) {
  Admission admission({.turns = 4});
  std::atomic<int> inside = 0;
  std::atomic<int> served = 0;
  {
    std::list<std::jthread> crowd;
    for (int i = 0; i < 100; ++i) {
      crowd.emplace_back([&, i] {
        Ticket ticket(admission);
        ASSERT_TRUE(ticket.AwaitTurn(std::to_string(i % 7), [] { return false; }).ok());
        EXPECT_LE(++inside, 4);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        --inside;
        ++served;
      });
    }
  }
  EXPECT_EQ(served, 100);
}

TEST(Admission, LargeRequestsShareTheMemoryAndSmallOnesAlwaysFit) {
  Admission admission({.request_bytes = 10 * kMiB});
  Ticket other(admission);
  {
    Ticket large(admission);
    EXPECT_TRUE(large.Reserve(6 * kMiB).ok());
    EXPECT_TRUE(large.Reserve(10 * kMiB).ok());
    EXPECT_EQ(ReasonOf(large.Reserve(11 * kMiB)), "LIMIT_EXCEEDED");
    EXPECT_EQ(ReasonOf(other.Reserve(2 * kMiB)), "OVERLOADED");
    EXPECT_TRUE(other.Reserve(kMiB).ok());
  }
  EXPECT_EQ(admission.load().request_bytes, 0);
  EXPECT_TRUE(other.Reserve(2 * kMiB).ok());
}

TEST(Admission, DrainingWaitsForCallsAndRefusesNewOnes) {
  Admission admission({});
  {
    Ticket running(admission);
    ASSERT_TRUE(running.Enter(Lane::kWrite).ok());
    EXPECT_FALSE(admission.Drain(std::chrono::milliseconds(1)));
    EXPECT_EQ(ReasonOf(Ticket(admission).Enter(Lane::kRead)), "SHUTTING_DOWN");
  }
  EXPECT_TRUE(admission.Drain(std::chrono::milliseconds(1)));
}

}  // namespace
}  // namespace sonde::test
