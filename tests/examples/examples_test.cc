// The examples in other languages, from freshly generated stubs, against a real server.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/processes.h"

namespace sonde::test {
namespace {

class Example : public testing::TestWithParam<std::string> {};

TEST_P(Example, FinishesACampaignAndFindsThePeak) {
  const ServerProcess server;
  const Outcome outcome = RunProgram({SourceDir() + "/client/examples/run", GetParam(), server.address(), "yield"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  // The instrument peaks at 360 K.
  EXPECT_THAT(outcome.out, testing::MatchesRegex("Best: (35[7-9]|36[0-2])\\.[0-9] K in DMF\n"));

  v1::GetSessionRequest request;
  request.set_session_id("yield");
  const absl::StatusOr<v1::Session> session = server.client().GetSession(request);
  ASSERT_TRUE(session.ok()) << session.status();
  EXPECT_EQ(session->counts().completed(), 15);
  EXPECT_EQ(session->counts().pending(), 0);
}

INSTANTIATE_TEST_SUITE_P(Languages, Example, testing::Values("go", "java", "typescript"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sonde::test
