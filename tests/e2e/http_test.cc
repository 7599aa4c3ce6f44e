#include "harness/http.h"

#include "harness/loads.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Http : public testing::Test {
 protected:
  Fetched Call(const std::string& method, const std::string& json, const std::vector<std::string>& options = {}) {
    return Post(server_.http_address(), method, json, options);
  }
  Fetched Get(const std::string& path, const std::vector<std::string>& options = {}) {
    return Curl(server_.http_address() + path, options);
  }

  ServerProcess server_{{"--hostnames=Lab.example"}};
};

TEST_F(Http, CurlAloneRunsACampaign) {
  EXPECT_THAT(Call("CreateSession", R"({"session_id": "oven", "spec": {"budget": 12, "responses": [{"name": "y"}],
                   "parameters": [{"name": "x", "continuous": {"min": 0, "max": 2}}]}})")
                  .body,
              AllOf(HasSubstr(R"("session_id":"oven")"), HasSubstr(R"("pending":"0")"), HasSubstr(R"("warnings":[])")));
  for (int step = 0; step < 12; ++step) {
    const v1::SuggestNextResponse next = Json("$0", Call("SuggestNext", R"({"sessionId": "oven"})").body);
    const double x = next.trials(0).point().fields().at("x").number_value();
    ASSERT_EQ(Call("ReportResult",
                   absl::Substitute(R"({"session_id": "oven", "results": [{"trial_id": "$0", "values": {"y": $1}}]})",
                                    next.trials(0).trial_id(), x * x))
                  .status,
              200);
  }
  EXPECT_THAT(Call("SuggestNext", R"({"session_id": "oven"})").body, HasSubstr(R"("shortfall":"BUDGET_SPENT")"));

  const std::string ask = R"({"session_id": "oven", "points": {"columns": [{"name": "x", "numbers": [1.5]}]}})";
  const v1::GetPosteriorResponse posterior = Json("$0", Call("GetPosterior", ask).body);
  EXPECT_NEAR(posterior.responses(0).mean(0), 2.25, 0.05);
  EXPECT_EQ(posterior.responses(0).mean(0), Ok(server_.client().GetPosterior(Json(ask))).responses(0).mean(0));
}

// Nothing else in this program makes the linker keep the service's descriptor.
[[gnu::used]] const auto* const kServiceFile = &descriptor_table_sonde_2fv1_2fservice_2eproto;

TEST_F(Http, EveryRpcHasAPath) {
  const auto* service =
      v1::Session::descriptor()->file()->pool()->FindServiceByName("sonde.v1.ExperimentDesignService");
  ASSERT_NE(service, nullptr);
  for (int i = 0; i < service->method_count(); ++i) {
    const Fetched reply = Call(service->method(i)->name(), "{}");
    EXPECT_LT(reply.status, 500) << reply.body;
    EXPECT_THAT(reply.body, Not(HasSubstr("NO_SUCH_PATH")));
  }
}

TEST_F(Http, ErrorsAreThoseOfGrpc) {
  const absl::Status missing = server_.client().GetSession(Json(R"({"session_id": "none"})")).status();
  const Fetched reply = Call("GetSession", R"({"session_id": "none"})");
  EXPECT_EQ(reply.status, 404);
  const google::protobuf::Struct status = Json("$0", reply.body);
  EXPECT_EQ(status.fields().at("code").number_value(), missing.raw_code());
  EXPECT_EQ(status.fields().at("message").string_value(), missing.message());
  EXPECT_THAT(reply.body, HasSubstr(R"("reason":"SESSION_NOT_FOUND")"));

  const Fetched bad = Call("CreateSession", R"({"spec": {"responses": [{"name": "y"}],
                                                "parameters": [{"name": "x", "continuous": {"min": 2, "max": 1}}]}})");
  EXPECT_EQ(bad.status, 400);
  EXPECT_THAT(bad.body, AllOf(HasSubstr("google.rpc.BadRequest"), HasSubstr("parameters[0]")));
}

TEST_F(Http, BadJsonIsRefusedInJson) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"sesion_id": "a"})", "sesion_id"},  {R"({"count": "many"})", "count"},
      {R"({"session_id": )", "end of string"}, {"[]", "SuggestNextRequest"},
      {"{'count': 1}", "double quotes"},       {R"({"shared": ["a", null]})", "null at byte 17"},
      {"{\"session_id\": \"\xff\"}", "UTF-8"}, {"{\"fixed\": {\"x\": " + std::string(100'000, '['), "deep"}};
  for (const auto& [json, expected] : cases) {
    const Fetched reply = Call("SuggestNext", json);
    EXPECT_EQ(reply.status, 400) << expected;
    const google::protobuf::Struct status = Json("$0", reply.body);
    EXPECT_THAT(status.fields().at("message").string_value(), HasSubstr(expected));
  }
}

TEST_F(Http, AForeignPageCannotCall) {
  const auto status = [&](const std::string& header) { return Call("ListSessions", "{}", {"-H", header}).status; };
  EXPECT_EQ(status("Origin: http://" + server_.http_address()), 200);
  EXPECT_EQ(status("Origin: https://foreign.example"), 403);
  EXPECT_EQ(status("Origin: http://127.0.0.1:1"), 403);
  EXPECT_EQ(status("Origin: null"), 403);
  EXPECT_EQ(status("Host: localhost:1"), 200);
  EXPECT_EQ(status("Host: lab.example"), 200);
  EXPECT_EQ(status("Host: foreign.example"), 403);
  EXPECT_EQ(status("Host: 127.0.0.1.foreign.example"), 403);
  EXPECT_EQ(status("Content-Type: application/json; charset=utf-8"), 200);
  EXPECT_EQ(status("Content-Type: text/plain"), 415);
  EXPECT_EQ(status("Content-Type: text/plain; application/json"), 415);
  EXPECT_EQ(Get("/v1/ListSessions").status, 405);
  EXPECT_EQ(Get("/v1/sessions/a/trials.csv", {"-H", "Host: foreign.example"}).status, 403);
  EXPECT_THAT(Get("/v1/ListSessions", {"-X", "OPTIONS"}).headers, Not(HasSubstr("Access-Control")));
}

TEST_F(Http, ServesTheDashboardUnderAStrictPolicy) {
  const Fetched page = Get("/?from=bookmark");
  EXPECT_EQ(page.status, 200);
  EXPECT_THAT(page.headers, AllOf(HasSubstr("text/html"), HasSubstr("default-src 'none'"), HasSubstr("nosniff")));
  EXPECT_THAT(Get("/", {"-H", "Origin: \xff"}).body, HasSubstr("FOREIGN_ORIGIN"));
  EXPECT_EQ(Get("/../sonde.db", {"--path-as-is"}).status, 404);
}

TEST_F(Http, DownloadsEveryTrialAsCsv) {
  CreateMeasuredSession(server_.client(), "many", 1, 10'001);
  const Fetched csv = Get("/v1/sessions/many/trials.csv");
  EXPECT_THAT(csv.headers, AllOf(HasSubstr("text/csv"), HasSubstr("filename=\"many.csv\"")));
  EXPECT_EQ(std::count(csv.body.begin(), csv.body.end(), '\n'), 10'002);
  EXPECT_EQ(Get("/v1/sessions/none/trials.csv").status, 404);
}

TEST_F(Http, OneConnectionCarriesManyRequestsInAnyPieces) {
  const RawHttp connection(server_);
  const std::string post = "POST /v1/ListSessions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
  connection.Send("HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" + post + "Content-Length: 2\r\n\r\n{}");
  EXPECT_THAT(connection.ReadUntil("\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(connection.ReadUntil("}\n"), StartsWith("HTTP/1.1 200"));
  for (const char c : post + "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n") connection.Send({c});
  EXPECT_THAT(connection.ReadUntil("}\n"), AllOf(StartsWith("HTTP/1.1 200"), HasSubstr(R"("sessions":[])")));
}

TEST_F(Http, WhatIsNotHttpGetsAnErrorAndAClosedConnection) {
  for (const std::string& bytes : {std::string("hello\r\n\r\n"), "GET / HTTP/1.1\r\nX: " + std::string(100'000, 'x')}) {
    const RawHttp connection(server_);
    connection.Send(bytes);
    EXPECT_THAT(connection.ReadUntil("never"), AllOf(StartsWith("HTTP/1.1 400"), HasSubstr("MALFORMED_REQUEST")));
  }
}

}  // namespace
}  // namespace sonde::test
