#include "sonde/client.h"

#include <arpa/inet.h>
#include <google/protobuf/util/time_util.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <thread>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "google/rpc/error_details.pb.h"
#include "google/rpc/status.pb.h"
#include "sonde/v1/service.grpc.pb.h"

namespace sonde {
namespace {

using Stub = v1::ExperimentDesignService::Stub;
using std::chrono::milliseconds;

constexpr int kMessageBytes = 256 << 20;
constexpr milliseconds kFirstPause(20);
constexpr milliseconds kLongestPause(500);

bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr ip{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> TlsCredentials(const ClientOptions& options) {
  if (options.cert_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key must be given together");
  }
  grpc::SslCredentialsOptions tls;
  for (const auto& [path, pem] : {std::pair{&options.ca_file, &tls.pem_root_certs},
                                  {&options.cert_file, &tls.pem_cert_chain},
                                  {&options.key_file, &tls.pem_private_key}}) {
    if (path->empty()) continue;
    std::ifstream file(*path);
    if (!std::getline(file, *pem, '\0')) return absl::InvalidArgumentError("cannot read " + *path);
  }
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments ChannelSettings(bool loopback) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMessageBytes);
  arguments.SetMaxSendMessageSize(kMessageBytes);
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 1 << 20);  // a refusal lists every bad item
  // gRPC's own back-off grows to two minutes, and is shared by all channels to one address.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestPause.count());
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // A server that loses power closes no connection, so only a ping ends a call that waits for it.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (loopback) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

// Each of the error's google.rpc details becomes a payload under its type URL.
absl::Status FromGrpc(const grpc::Status& error) {
  absl::Status status(static_cast<absl::StatusCode>(error.error_code()), error.error_message());
  google::rpc::Status rich;
  if (rich.ParseFromString(error.error_details())) {
    for (const auto& detail : rich.details()) status.SetPayload(detail.type_url(), absl::Cord(detail.value()));
  }
  return status;
}

template <typename Detail>
std::optional<Detail> DetailOf(const absl::Status& status) {
  const auto payload = status.GetPayload("type.googleapis.com/" + Detail::descriptor()->full_name());
  Detail detail;
  if (!payload || !detail.ParseFromString(std::string(*payload))) return std::nullopt;
  return detail;
}

// How long to wait before trying again, or nothing if another attempt would end the same way.
std::optional<milliseconds> PauseAfter(const absl::Status& status, milliseconds backoff) {
  if (const auto hint = DetailOf<google::rpc::RetryInfo>(status)) {
    return std::max(backoff,
                    milliseconds(google::protobuf::util::TimeUtil::DurationToMilliseconds(hint->retry_delay())));
  }
  if (absl::IsUnavailable(status) || absl::IsAborted(status)) return backoff;
  return std::nullopt;
}

std::string NewRequestId() {
  absl::BitGen bits;  // seeded afresh, so that forked processes differ
  return absl::StrCat(absl::Hex(bits(), absl::kZeroPad16), absl::Hex(bits(), absl::kZeroPad16));
}

}  // namespace

struct Client::State {
  template <typename Request, typename Reply>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Reply*);

  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Call(Method<Request, Reply> method, const Request& request) const {
    if constexpr (requires { request.request_id(); }) {
      if (request.request_id().empty()) {
        Request identified = request;
        identified.set_request_id(NewRequestId());
        return Call(method, identified);
      }
    }
    Reply reply;
    const absl::Status status =
        Retry([&](grpc::ClientContext* context) { return (*stub.*method)(context, request, &reply); });
    if (!status.ok()) return status;
    return reply;
  }

  absl::Status Retry(const std::function<grpc::Status(grpc::ClientContext*)>& attempt) const {
    std::optional<std::chrono::steady_clock::time_point> give_up;
    for (milliseconds backoff = kFirstPause;; backoff = std::min(2 * backoff, kLongestPause)) {
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + options.timeout);
      if (!options.token.empty()) context.AddMetadata("authorization", "Bearer " + options.token);
      const grpc::Status outcome = attempt(&context);
      if (outcome.ok()) return absl::OkStatus();

      absl::Status status = FromGrpc(outcome);
      const auto pause = PauseAfter(status, backoff);
      const auto now = std::chrono::steady_clock::now();
      if (!give_up) give_up = now + options.retry_for;
      if (!pause || now + *pause > *give_up) return status;
      Wait(std::chrono::duration_cast<milliseconds>(*pause *
                                                    absl::Uniform(absl::BitGen(), 1.0, 1.5)));  // spreads a crowd
    }
  }

  // gRPC advances a reconnection only every few seconds, unless some thread waits for it.
  void Wait(milliseconds pause) const {
    const auto until = std::chrono::system_clock::now() + pause;
    if (remote) remote->WaitForConnected(until);
    std::this_thread::sleep_until(until);
  }

  std::unique_ptr<Stub> stub;
  ClientOptions options;
  std::shared_ptr<grpc::Channel> remote;  // if Connect made it; one inside the process has no state to wait for
};

std::string ErrorReason(const absl::Status& status) {
  const auto info = DetailOf<google::rpc::ErrorInfo>(status);
  return info ? info->reason() : "";
}

absl::StatusOr<Client> Client::Connect(const std::string& address, const ClientOptions& options) {
  if (address.empty() || address.find("://") != std::string::npos) {
    return absl::InvalidArgumentError("the server's address is \"" + address + "\", but must be host:port");
  }
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token must be printable ASCII without spaces");
  }
  const bool loopback = IsLoopback(address);
  auto credentials = grpc::InsecureChannelCredentials();
  if (options.tls || !options.ca_file.empty() || !options.cert_file.empty() || !options.key_file.empty() ||
      (!options.token.empty() && !loopback)) {
    auto tls = TlsCredentials(options);
    if (!tls.ok()) return tls.status();
    credentials = *std::move(tls);
  }
  const auto channel = grpc::CreateCustomChannel(address, credentials, ChannelSettings(loopback));
  Client client(channel, options);
  client.state_ = std::make_shared<State>(State{v1::ExperimentDesignService::NewStub(channel), options, channel});
  return client;
}

Client::Client(const std::shared_ptr<grpc::Channel>& channel, const ClientOptions& options)
    : state_(std::make_shared<State>(State{v1::ExperimentDesignService::NewStub(channel), options})) {}

absl::StatusOr<v1::Session> Client::CreateSession(const v1::CreateSessionRequest& request) const {
  return state_->Call(&Stub::CreateSession, request);
}

absl::StatusOr<v1::Session> Client::GetSession(const v1::GetSessionRequest& request) const {
  return state_->Call(&Stub::GetSession, request);
}

absl::StatusOr<v1::ListSessionsResponse> Client::ListSessions(const v1::ListSessionsRequest& request) const {
  return state_->Call(&Stub::ListSessions, request);
}

absl::StatusOr<v1::Session> Client::UpdateSession(const v1::UpdateSessionRequest& request) const {
  return state_->Call(&Stub::UpdateSession, request);
}

absl::StatusOr<v1::DeleteSessionResponse> Client::DeleteSession(const v1::DeleteSessionRequest& request) const {
  return state_->Call(&Stub::DeleteSession, request);
}

absl::StatusOr<v1::SuggestNextResponse> Client::SuggestNext(const v1::SuggestNextRequest& request) const {
  return state_->Call(&Stub::SuggestNext, request);
}

absl::StatusOr<v1::ReportResultResponse> Client::ReportResult(const v1::ReportResultRequest& request) const {
  return state_->Call(&Stub::ReportResult, request);
}

absl::StatusOr<v1::Trial> Client::AmendTrial(const v1::AmendTrialRequest& request) const {
  return state_->Call(&Stub::AmendTrial, request);
}

absl::StatusOr<v1::AbandonTrialsResponse> Client::AbandonTrials(const v1::AbandonTrialsRequest& request) const {
  return state_->Call(&Stub::AbandonTrials, request);
}

absl::StatusOr<v1::ListTrialsResponse> Client::ListTrials(const v1::ListTrialsRequest& request) const {
  return state_->Call(&Stub::ListTrials, request);
}

absl::StatusOr<v1::GetTrialHistoryResponse> Client::GetTrialHistory(const v1::GetTrialHistoryRequest& request) const {
  return state_->Call(&Stub::GetTrialHistory, request);
}

absl::StatusOr<v1::GetPosteriorResponse> Client::GetPosterior(const v1::GetPosteriorRequest& request) const {
  return state_->Call(&Stub::GetPosterior, request);
}

absl::StatusOr<v1::GetBestResponse> Client::GetBest(const v1::GetBestRequest& request) const {
  return state_->Call(&Stub::GetBest, request);
}

absl::StatusOr<v1::GetDiagnosticsResponse> Client::GetDiagnostics(const v1::GetDiagnosticsRequest& request) const {
  return state_->Call(&Stub::GetDiagnostics, request);
}

absl::StatusOr<v1::GetStatisticsResponse> Client::GetStatistics(const v1::GetStatisticsRequest& request) const {
  return state_->Call(&Stub::GetStatistics, request);
}

absl::StatusOr<v1::GetSensitivityResponse> Client::GetSensitivity(const v1::GetSensitivityRequest& request) const {
  return state_->Call(&Stub::GetSensitivity, request);
}

absl::StatusOr<v1::CalibrateResponse> Client::Calibrate(const v1::CalibrateRequest& request) const {
  return state_->Call(&Stub::Calibrate, request);
}

absl::StatusOr<v1::ExportSessionResponse> Client::ExportSession(const v1::ExportSessionRequest& request) const {
  return state_->Call(&Stub::ExportSession, request);
}

absl::StatusOr<v1::Session> Client::ImportSession(const v1::ImportSessionRequest& request) const {
  return state_->Call(&Stub::ImportSession, request);
}

absl::StatusOr<v1::BackupStoreResponse> Client::BackupStore(const v1::BackupStoreRequest& request) const {
  return state_->Call(&Stub::BackupStore, request);
}

}  // namespace sonde
