#include "harness/processes.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;

TEST(Operations, ASecondServerDoesNotShareAPort) {
  const ServerProcess first;
  EXPECT_THAT([&] { ServerProcess({"--listen=" + first.address()}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("--listen: cannot listen on " + first.address())));
}

}  // namespace
}  // namespace sonde::test
