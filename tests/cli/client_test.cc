#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <future>
#include <thread>

#include "google/rpc/error_details.pb.h"
#include "google/rpc/status.pb.h"
#include "harness/processes.h"
#include "sonde/v1/service.grpc.pb.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using std::chrono::milliseconds;

// Answers with each of `errors` in turn, and then with OK.
class FlakyService : public v1::ExperimentDesignService::Service {
 public:
  explicit FlakyService(std::vector<grpc::Status> errors)
      : errors_(std::move(errors)), server_(grpc::ServerBuilder().RegisterService(this).BuildAndStart()) {}

  Client client(const ClientOptions& options = {}) { return Client(server_->InProcessChannel({}), options); }

  grpc::Status SuggestNext(grpc::ServerContext*, const v1::SuggestNextRequest* request,
                           v1::SuggestNextResponse*) override {
    ids.push_back(request->request_id());
    return ids.size() <= errors_.size() ? errors_[ids.size() - 1] : grpc::Status::OK;
  }

  std::vector<std::string> ids;

 private:
  std::vector<grpc::Status> errors_;
  std::unique_ptr<grpc::Server> server_;
};

grpc::Status Overloaded(int seconds) {
  google::rpc::RetryInfo hint;
  hint.mutable_retry_delay()->set_seconds(seconds);
  google::rpc::Status details;
  details.add_details()->PackFrom(hint);
  return {grpc::RESOURCE_EXHAUSTED, "busy", details.SerializeAsString()};
}

TEST(Client, RetriesUnderOneRequestId) {
  FlakyService service({{grpc::UNAVAILABLE, "reply lost"}, Overloaded(0)});
  Ok(service.client().SuggestNext({}));
  Ok(service.client().SuggestNext({}));
  const std::string first = service.ids.front();
  EXPECT_FALSE(first.empty());
  EXPECT_THAT(service.ids, ::testing::ElementsAre(first, first, first, ::testing::Ne(first)));
}

TEST(Client, DoesNotRetryInVain) {
  FlakyService service({{grpc::RESOURCE_EXHAUSTED, "disk full"}, Overloaded(3600), {grpc::UNAVAILABLE, "down"}});
  EXPECT_THAT(service.client().SuggestNext({}).status(), IsError(absl::StatusCode::kResourceExhausted, "disk full"));
  EXPECT_THAT(service.client().SuggestNext({}).status(), IsError(absl::StatusCode::kResourceExhausted, "busy"));
  EXPECT_THAT(service.client({.retry_for = milliseconds(0)}).SuggestNext({}).status(),
              IsError(absl::StatusCode::kUnavailable, "down"));
}

TEST(Client, WaitsOutARestartAndKeepsTheReason) {
  ServerProcess server;
  const Client client = Ok(Client::Connect(server.address()));
  Ok(client.ListSessions({}));
  server.Kill();
  auto reply = std::async(std::launch::async, [&] { return client.GetSession(Json(R"({"session_id": "absent"})")); });
  std::this_thread::sleep_for(milliseconds(200));
  server.Start();
  EXPECT_EQ(ErrorReason(reply.get().status()), "SESSION_NOT_FOUND");
}

TEST(Client, RefusesSettingsThatCannotWork) {
  const auto problem = [](const std::string& address, const ClientOptions& options) {
    return std::string(Client::Connect(address, options).status().message());
  };
  EXPECT_THAT(problem("http://localhost:1", {}), ::testing::HasSubstr("host:port"));
  EXPECT_THAT(problem("localhost:1", {.token = "secret\n"}), ::testing::HasSubstr("printable"));
  EXPECT_THAT(problem("localhost:1", {.ca_file = "absent.pem"}), ::testing::HasSubstr("cannot read absent.pem"));
}

}  // namespace
}  // namespace sonde::test
