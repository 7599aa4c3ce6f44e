#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <sys/resource.h>

#include <csignal>
#include <future>
#include <list>
#include <thread>

#include "grpc/health/v1/health.pb.h"
#include "harness/http.h"
#include "harness/loads.h"
#include "support/postgres.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using grpc::health::v1::HealthCheckResponse;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Sends one message to any gRPC method, streaming or not, and returns the first reply.
std::string ExchangeBytes(const ServerProcess& server, const std::string& method, const std::string& request) {
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(grpc::CreateCustomChannel(server.address(), grpc::InsecureChannelCredentials(), direct));
  grpc::Slice bytes(request);
  const grpc::ByteBuffer input(&bytes, 1);
  grpc::ByteBuffer output;
  grpc::ClientContext context;
  std::promise<grpc::Status> done;
  stub.UnaryCall(&context, method, {}, &input, &output, [&](const grpc::Status& status) { done.set_value(status); });
  const grpc::Status status = done.get_future().get();
  if (!status.ok() || !output.DumpToSingleSlice(&bytes).ok()) throw std::runtime_error(status.error_message());
  return {bytes.begin(), bytes.end()};
}

HealthCheckResponse::ServingStatus HealthOf(const ServerProcess& server) {
  HealthCheckResponse reply;
  reply.ParseFromString(ExchangeBytes(server, "/grpc.health.v1.Health/Check", ""));
  return reply.status();
}

bool HasCalls(const ServerProcess& server, int count) {
  return Eventually([&] { return Metric(server, "sonde_calls_in_progress") == count; });
}

TEST(Operations, ReflectionDescribesTheServiceAndHealth) {
  const ServerProcess server;
  const auto reflect = [&](char field, const std::string& text) {  // a ServerReflectionRequest with one string
    return ExchangeBytes(server, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                         std::string{static_cast<char>(field << 3 | 2), static_cast<char>(text.size())} + text);
  };
  constexpr char kFileContainingSymbol = 4;
  constexpr char kListServices = 7;
  EXPECT_THAT(reflect(kListServices, "*"), HasSubstr("sonde.v1.ExperimentDesignService"));
  EXPECT_THAT(reflect(kFileContainingSymbol, "sonde.v1.ExperimentDesignService"), HasSubstr("SuggestNextRequest"));
  EXPECT_THAT(reflect(kFileContainingSymbol, "grpc.health.v1.Health"), HasSubstr("HealthCheckRequest"));
  EXPECT_EQ(HealthOf(server), HealthCheckResponse::SERVING);
}

TEST(Operations, ASecondServerSharesNeitherPort) {
  const ServerProcess first;
  for (const auto& [flag, address] :
       {std::pair{"--listen", first.address()}, {"--http_listen", first.http_address()}}) {
    const std::vector<std::string> flags = {flag + ("=" + address)};
    EXPECT_THAT([&] { ServerProcess{flags}; },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(flag + (": cannot listen on " + address))));
  }
}

TEST(Operations, VariablesStandInForFlagsAndFlagsWin) {
  const std::string program = Program("sonde-server");
  const Outcome variable = RunProgram({program}, ".", {"SONDE_LISTEN=from-variable"});
  EXPECT_EQ(variable.exit_code, 1);
  EXPECT_THAT(variable.err, AllOf(HasSubstr("from-variable"), HasSubstr("must be HOST:PORT")));
  EXPECT_THAT(RunProgram({program, "--listen=from-flag"}, ".", {"SONDE_LISTEN=x"}).err, HasSubstr("from-flag"));
}

TEST(Operations, CallsAreCountedAndLoggedOneLineEach) {
  const ServerProcess server;
  Ok(server.client().ListSessions({}));
  Post(server.http_address(), "ListSessions", "{}");
  EXPECT_FALSE(server.client().GetSession(Json(R"({"session_id": "a\nlevel=error b=\"c\""})")).ok());
  EXPECT_EQ(Metric(server, R"(sonde_calls_total{code="OK",method="ListSessions"})"), 2);
  EXPECT_EQ(Metric(server, R"(sonde_call_seconds_count{method="GetSession"})"), 1);
  EXPECT_EQ(Metric(server, "sonde_ready"), 1);
  EXPECT_THAT(server.log(), HasSubstr(R"(event=call method=GetSession session="a\nlevel=error b=\"c\"" code=)"));
  EXPECT_THAT(server.log(), testing::Not(HasSubstr("\nlevel=")));
}

TEST(Operations, SigtermLetsACallFinishAndRefusesNewOnes) {
  ServerProcess server({"--drain_seconds=200"});
  CreateMeasuredSession(server.client(), "s", 1, 0);
  const std::string report = R"({"session_id": "s", "results": [{"point": {"x0": 0.5}, "values": {"y": 1}}]})";
  const RawHttp idle(server);
  const RawHttp busy(server);
  ASSERT_THAT(busy.BeginCall("ReportResult", report.size()), StartsWith("HTTP/1.1 100"));

  kill(server.pid(), SIGTERM);
  ASSERT_TRUE(Eventually([&] { return Post(server.http_address(), "ListSessions", "{}").status == 503; }));
  EXPECT_EQ(Curl(server.http_address() + "/readyz").status, 503);
  EXPECT_EQ(HealthOf(server), HealthCheckResponse::NOT_SERVING);
  busy.Send(report);
  EXPECT_THAT(busy.ReadUntil("}\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(server.Terminate(), 0);

  server.Start();
  EXPECT_EQ(Ok(server.client().GetSession(Json(R"({"session_id": "s"})"))).counts().completed(), 1);
}

TEST(Operations, WorkThatOutlastsTheDrainIsToldToComeBack) {
  ServerProcess server({"--drain_seconds=0", "--threads=1"});
  const v1::SuggestNextRequest heavy = CreateHeavySession(server.client());
  const Client client = Ok(Client::Connect(server.address(), {.retry_for = {}}));
  auto call = std::async(std::launch::async, [&] { return client.SuggestNext(heavy).status(); });
  EXPECT_TRUE(HasCalls(server, 1));
  EXPECT_EQ(server.Terminate(), 0);
  EXPECT_EQ(call.get().code(), absl::StatusCode::kUnavailable);
}

TEST(Operations, AStoreThatHangsMakesItNotReadyAndCannotKeepItFromStopping) {
  PostgresServer postgres;
  ServerProcess server({"--store=" + postgres.NewDatabase(), "--drain_seconds=0"});
  Ok(server.client().ListSessions({}));
  const std::vector<pid_t> backends = postgres.Backends();
  for (const pid_t backend : backends) kill(backend, SIGSTOP);
  EXPECT_TRUE(Eventually([&] { return Curl(server.http_address() + "/readyz").status == 503; }));
  EXPECT_EQ(server.Terminate(), 1);
  for (const pid_t backend : backends) kill(backend, SIGCONT);
}

TEST(Operations, IdleConnectionsMakeWayForAProbe) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const ServerProcess server;
  std::list<RawHttp> idle;
  for (int i = 0; i < 1030; ++i) idle.emplace_back(server);
  EXPECT_EQ(Curl(server.http_address() + "/healthz", {"--max-time", "20"}).status, 200);
}

TEST(Operations, ABackupNeedsAStore) {
  const TempDir folder;
  EXPECT_THAT(RunProgram({Program("sonde"), "--store=typo.db", "backup"}, folder.path()).err, HasSubstr("no store"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Operations, ADeadlineOrAHangUpStopsTheWork) {
  const ServerProcess server({"--threads=1"});
  const v1::SuggestNextRequest heavy = CreateHeavySession(server.client());
  const std::string cancelled = R"(sonde_calls_total{code="CANCELLED",method="SuggestNext"})";
  {
    const std::string json = R"({"session_id": "heavy", "count": 1536})";
    const RawHttp connection(server);
    connection.BeginCall("SuggestNext", json.size());
    connection.Send(json);
  }
  EXPECT_TRUE(Eventually([&] { return Metric(server, cancelled) == 1; }));

  // On a busy machine, a deadline may pass before the call arrives.
  const Client hasty = Ok(Client::Connect(server.address(), {.timeout = std::chrono::milliseconds(200)}));
  EXPECT_TRUE(Eventually([&] {
    EXPECT_EQ(hasty.SuggestNext(heavy).status().code(), absl::StatusCode::kDeadlineExceeded);
    return HasCalls(server, 0) && Metric(server, cancelled) > 1;
  }));
  EXPECT_EQ(Ok(server.client().GetSession(Json(R"({"session_id": "heavy"})"))).counts().pending(), 0);
}

TEST(Operations, AHeavySessionHoldsUpNeitherALightOneNorItsOwnResults) {
  std::list<std::jthread> load;  // ends once the server has
  const ServerProcess server({"--threads=1"});
  const Client client = Ok(Client::Connect(server.address(), {.retry_for = {}}));
  CreateMeasuredSession(client, "light", 2, 10);
  const v1::Trial pending = Ok(client.SuggestNext(Suggest("light"))).trials(0);
  const v1::SuggestNextRequest heavy = CreateHeavySession(client);
  v1::ReportResultRequest late = Json(R"({"session_id": "heavy", "results": [{"values": {"y": 1}}]})");
  *late.mutable_results(0)->mutable_point() =
      Ok(client.ListTrials(Json(R"({"session_id": "heavy", "page_size": 1})"))).trials(0).point();
  for (int i = 0; i < 20; ++i) load.emplace_back([client, heavy] { client.SuggestNext(heavy).IgnoreError(); });
  ASSERT_TRUE(HasCalls(server, 20));

  Ok(client.ReportResult(Measure("light", pending)));
  Ok(client.SuggestNext(Suggest("light")));
  Ok(client.ReportResult(late));
  EXPECT_EQ(Metric(server, "sonde_calls_in_progress"), 20);
}

TEST(Operations, ServesACrowdWithoutARefusal) {
  constexpr int kClients = 100;
  const ServerProcess server;
  {
    std::list<std::jthread> crowd;
    for (int i = 0; i < kClients; ++i) {
      crowd.emplace_back([&server, id = "s" + std::to_string(i)] {
        EXPECT_NO_THROW({
          const Client client = Ok(Client::Connect(server.address()));
          CreateMeasuredSession(client, id, 1, 10);
          Ok(client.ReportResult(Measure(id, Ok(client.SuggestNext(Suggest(id))).trials(0))));
        });
      });
    }
  }
  EXPECT_EQ(Metric(server, R"(sonde_calls_total{code="OK",method="ReportResult"})"), 2 * kClients);
  EXPECT_THAT(server.log(), testing::Not(HasSubstr("OVERLOADED")));
}

}  // namespace
}  // namespace sonde::test
