#include <sys/resource.h>

#include <fstream>

#include "harness/http.h"
#include "harness/loads.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// A server that the kernel kills after 20 s of processor time, and that is refused memory past 1 GiB more than it
// started with.
class Limits : public testing::Test {
 protected:
  Limits() {
    std::ifstream status("/proc/" + std::to_string(server_.pid()) + "/status");
    for (std::string word; status >> word && word != "VmData:";) continue;
    rlim_t kibibytes = 0;
    status >> kibibytes;
    Cap(RLIMIT_DATA, (kibibytes << 10) + (1 << 30));
    Cap(RLIMIT_CPU, 20);
    CreateMeasuredSession(client_, "s", 1, 3);
  }
  void TearDown() override {
    EXPECT_EQ(Ok(client_.GetSession(Json(R"({"session_id": "s"})"))).counts().completed(), 3);
  }

  void Cap(__rlimit_resource resource, rlim_t most) const {
    const rlimit limit = {most, most};
    EXPECT_EQ(prlimit(server_.pid(), resource, &limit, nullptr), 0);
  }

  template <typename Reply>
  static void ExpectRefused(const absl::StatusOr<Reply>& reply, const std::string& limit) {
    EXPECT_EQ(ErrorReason(reply.status()), "LIMIT_EXCEEDED") << reply.status();
    std::string message(reply.status().message());
    std::erase(message, ',');
    EXPECT_THAT(message, HasSubstr(limit));
  }

  static v1::CreateSessionRequest Small() {
    return Json(R"({"spec": {"parameters": [{"name": "x", "continuous": {"min": 0, "max": 1}}],
                             "responses": [{"name": "y"}]}})");
  }

  static v1::Table Rows(const std::string& name, int count) {
    v1::Table table;
    v1::Column& column = *table.add_columns();
    column.set_name(name);
    column.mutable_numbers()->Resize(count, 0.5);
    return table;
  }

  ServerProcess server_{{"--request_memory_mib=256", "--threads=2"}};
  const Client client_ = Ok(Client::Connect(server_.address(), {.retry_for = {}}));
};

TEST_F(Limits, OfASpec) {
  v1::CreateSessionRequest parameters = Small(), labels = Small(), responses = Small(), constraints = Small();
  for (int i = 0; i < 100; ++i) {
    v1::Parameter& parameter = *parameters.mutable_spec()->add_parameters() = parameters.spec().parameters(0);
    parameter.set_name("x" + std::to_string(i));
  }
  for (int i = 0; i < 1001; ++i) {
    labels.mutable_spec()->mutable_parameters(0)->mutable_categorical()->add_labels(std::to_string(i));
    if (i > 0) responses.mutable_spec()->add_responses()->set_name("y" + std::to_string(i));
    v1::Constraint& constraint = *constraints.mutable_spec()->add_constraints();
    (*constraint.mutable_coefficients())["x"] = 1;
    constraint.set_max(1);
  }
  ExpectRefused(client_.CreateSession(parameters), "100");
  ExpectRefused(client_.CreateSession(labels), "1000");
  ExpectRefused(client_.CreateSession(responses), "1000");
  ExpectRefused(client_.CreateSession(constraints), "1000");

  v1::CreateSessionRequest pool = Small();
  *pool.mutable_spec()->mutable_pool() = Rows("x", 1'000'001);
  ExpectRefused(client_.CreateSession(pool), "1000000");
}

TEST_F(Limits, OfACall) {
  ExpectRefused(client_.SuggestNext(Suggest("s", 1537)), "1536");

  v1::GetPosteriorRequest posterior = Json(R"({"session_id": "s"})");
  *posterior.mutable_points() = Rows("x0", 1'000'001);
  ExpectRefused(client_.GetPosterior(posterior), "1000000");

  v1::ReportResultRequest report = Json(R"({"session_id": "s"})");
  for (int i = 0; i < 100'001; ++i) report.add_results();
  ExpectRefused(client_.ReportResult(report), "100000");
}

TEST_F(Limits, OfAnAnalysis) {
  v1::GetStatisticsRequest statistics = Json(R"({"session_id": "s"})");
  statistics.mutable_probabilities()->Resize(1001, 0.5);
  ExpectRefused(client_.GetStatistics(statistics), "1000");
  ExpectRefused(client_.Calibrate(Json(R"({"session_id": "s", "sample_count": 100001})")), "100000");
}

TEST_F(Limits, OfTexts) {
  const auto past = [](int bytes) { return std::string(bytes + 1, 'a'); };
  const auto refused = [](const std::string& field, int bytes) {
    return AllOf(IsError(absl::StatusCode::kInvalidArgument, field),
                 IsError(absl::StatusCode::kInvalidArgument, std::to_string(bytes)));
  };
  const auto suggest = [&](const char* field, const std::string& text) {
    return client_.SuggestNext(Json(R"({"session_id": "s", "$0": "$1"})", field, text)).status();
  };
  const auto report = [&](const std::string& fields) {
    return client_.ReportResult(Json(R"({"session_id": "s", "results": [{"point": {"x0": 0}, $0}]})", fields)).status();
  };
  EXPECT_THAT(suggest("request_id", past(256)), refused("request_id", 256));
  EXPECT_THAT(suggest("client_id", past(256)), refused("client_id", 256));
  EXPECT_THAT(report(R"("failure": {"reason": ")" + past(4096) + "\"}"), refused("reason", 4096));
  EXPECT_THAT(report(R"("values": {"y": 1}, "import_key": ")" + past(4096) + "\""), refused("import_key", 4096));
  EXPECT_THAT(report(R"("values": {"y": 1}, "metadata": {"k": ")" + past(65536) + "\"}"), refused("metadata", 65536));

  v1::CreateSessionRequest id = Small(), name = Small();
  id.set_session_id(past(128));
  name.mutable_spec()->mutable_parameters(0)->set_name(past(256));
  EXPECT_THAT(client_.CreateSession(id).status(), refused("session_id", 128));
  EXPECT_THAT(client_.CreateSession(name).status(), refused("name", 256));
}

TEST_F(Limits, OfProducts) {
  v1::CreateSessionRequest wide = Small();
  wide.set_session_id("wide");
  v1::ReportResultRequest report =
      Json(R"({"session_id": "wide", "results": [{"point": {"x": 0}, "values": {"y": 1}}]})");
  for (int i = 1; i < 1000; ++i) {
    wide.mutable_spec()->add_responses()->set_name("y" + std::to_string(i));
    (*report.mutable_results(0)->mutable_values())["y" + std::to_string(i)] = i;
  }
  Ok(client_.CreateSession(wide));
  Ok(client_.ReportResult(report));

  v1::GetPosteriorRequest posterior = Json(R"({"session_id": "wide"})");
  *posterior.mutable_points() = Rows("x", 15'001);
  ExpectRefused(client_.GetPosterior(posterior), "15000000");
  while (report.results_size() < 12'000) report.add_results();
  ExpectRefused(client_.ReportResult(report), std::to_string(12'000'000 / 1001));
}

TEST_F(Limits, ASmallMessageThatWouldDecodeToGigabytesIsNotDecoded) {
  v1::ReportResultRequest report;
  std::string empty_values;  // a list in a point, of 16 million values of two bytes each
  for (empty_values = {'\n', '\0'}; empty_values.size() < 30'000'000;) empty_values += empty_values;
  google::protobuf::Value& list = (*report.add_results()->mutable_point()->mutable_fields())["x0"];
  list.GetReflection()->MutableUnknownFields(&list)->AddLengthDelimited(list.kListValueFieldNumber, empty_values);
  ExpectRefused(client_.ReportResult(report), "256 MiB");
}

TEST_F(Limits, ABodyPastTheLimitIsRefusedBeforeItIsSent) {
  const RawHttp connection(server_);
  EXPECT_THAT(connection.BeginCall("ReportResult", (256 << 20) + 1), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(connection.ReadUntil("}\n"), HasSubstr("LIMIT_EXCEEDED"));
}

TEST_F(Limits, LargeRequestsWaitForEachOtherButSmallOnesDoNot) {
  const RawHttp first(server_);
  EXPECT_THAT(first.BeginCall("ReportResult", 15 << 20), StartsWith("HTTP/1.1 100"));
  EXPECT_THAT(RawHttp(server_).BeginCall("ReportResult", 15 << 20),
              AllOf(StartsWith("HTTP/1.1 429"), HasSubstr("Retry-After: 1")));
  EXPECT_TRUE(client_.SuggestNext(Suggest("s")).ok());
}

TEST(Overload, GetsARetryHintAndNeverKeepsAResultOut) {
  const ServerProcess server({"--max_calls=1"});
  const Client impatient = Ok(Client::Connect(server.address(), {.retry_for = {}}));
  const RawHttp fit(server);
  ASSERT_THAT(fit.BeginCall("GetPosterior", 2), StartsWith("HTTP/1.1 100"));

  CreateMeasuredSession(impatient, "s", 1, 3);
  const absl::Status refusal = impatient.SuggestNext(Suggest("s")).status();
  EXPECT_EQ(refusal.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_EQ(ErrorReason(refusal), "OVERLOADED");
  EXPECT_TRUE(refusal.GetPayload("type.googleapis.com/google.rpc.RetryInfo").has_value());

  fit.Send("{}");
  EXPECT_TRUE(server.client().SuggestNext(Suggest("s")).ok());
}

}  // namespace
}  // namespace sonde::test
