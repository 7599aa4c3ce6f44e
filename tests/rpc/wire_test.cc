#include "rpc/wire.h"

#include <random>

#include "rpc/address.h"
#include "sonde/v1/service.pb.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

void ExpectEstimated(const google::protobuf::Message& message) {
  const double ratio =
      1.0 * DecodedBytes(*message.GetDescriptor(), message.SerializeAsString()) / message.SpaceUsedLong();
  EXPECT_GT(ratio, 0.7) << message.GetTypeName();
  EXPECT_LT(ratio, 3) << message.GetTypeName();
}

TEST(DecodedBytes, IsNearWhatProtobufUses) {
  const v1::Result result = Json(R"({"point": {"kelvin": 300, "solvent": "THF"}, "values": {"hardness": 1}})");
  v1::ReportResultRequest empty_results, results;
  v1::Column numbers, labels;
  for (int i = 0; i < 1000; ++i) {
    empty_results.add_results();
    *results.add_results() = result;
    numbers.add_numbers(i);
    labels.add_labels("A");
  }
  ExpectEstimated(empty_results);
  ExpectEstimated(results);
  ExpectEstimated(numbers);
  ExpectEstimated(labels);
}

TEST(DecodedBytes, StaysInProportionOnDamagedInput) {
  const v1::ReportResultRequest request = Json(R"({"results": [{"point": {"a": [[[1]]]}, "values": {"y": 1}}]})");
  std::mt19937 random(1);
  for (int i = 0; i < 10'000; ++i) {
    std::string bytes = request.SerializeAsString();
    for (int k = 0; k < 3; ++k) bytes[random() % bytes.size()] = random();
    EXPECT_LT(DecodedBytes(*request.GetDescriptor(), bytes), 500 * bytes.size());
  }
}

TEST(Address, OnlyLoopbackCountsAsLoopback) {
  for (const char* text : {"127.0.0.1:1", "127.9.9.9:0", "LocalHost:80", "[::1]:65535"}) {
    EXPECT_TRUE(Ok(Address::Parse("--listen", text)).IsLoopback()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.0.0.1.example:1", "localhost.example:1"}) {
    EXPECT_FALSE(Ok(Address::Parse("--listen", text)).IsLoopback()) << text;
  }
  for (const char* text :
       {"", "8080", ":8080", "localhost", "localhost:65536", "::1:80", "localhost:x:80", "[::1:80"}) {
    EXPECT_THAT(Address::Parse("--listen", text).status(), IsError(absl::StatusCode::kInvalidArgument, "--listen"))
        << text;
  }
}

}  // namespace
}  // namespace sonde::test
