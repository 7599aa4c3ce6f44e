#include "rpc/grpc_server.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/method_handler.h>

#include <deque>

#include "base/errors.h"
#include "base/limits.h"
#include "rpc/log.h"
#include "rpc/wire.h"

namespace sonde {
namespace {

std::string ToString(const grpc::string_ref& text) { return {text.begin(), text.end()}; }

Caller CallerOf(const grpc::ServerContext& context) {
  Caller caller = {.transport = "grpc", .peer = context.peer(), .gone = [&context] { return context.IsCancelled(); }};
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("authorization"); found != metadata.end()) {
    caller.authorization = ToString(found->second);
  }
  if (const auto auth = context.auth_context()) {
    const auto names = auth->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
    if (!names.empty()) caller.certificate_name = ToString(names.front());
  }
  return caller;
}

grpc::Status Answer(Service& service, const Service::Method& method, const grpc::ServerContext& context,
                    const grpc::ByteBuffer& request, grpc::ByteBuffer& response) {
  grpc::Slice bytes;
  const Service::Outcome reply =
      service.Handle(method, CallerOf(context), [&](Admission::Ticket& ticket) -> absl::StatusOr<std::string_view> {
        SONDE_RETURN_IF_ERROR(ticket.Reserve(request.Length()));
        if (!request.DumpToSingleSlice(&bytes).ok()) {
          return Error(absl::StatusCode::kInvalidArgument, "MALFORMED_REQUEST", "the call has no request");
        }
        return std::string_view(reinterpret_cast<const char*>(bytes.begin()), bytes.size());
      });
  if (!reply.ok()) {
    const google::rpc::Status status = ToRpcStatus(reply.status());
    return {static_cast<grpc::StatusCode>(status.code()), status.message(), status.SerializeAsString()};
  }
  const grpc::Slice slice((*reply)->ByteSizeLong());
  (*reply)->SerializeWithCachedSizesToArray(const_cast<std::uint8_t*>(slice.begin()));
  response = grpc::ByteBuffer(&slice, 1);
  return grpc::Status::OK;
}

// Registers each method as generated code would, but on raw bytes, so that nothing is parsed before it is let in.
class RawService : public grpc::Service {
 public:
  explicit RawService(sonde::Service& service) {
    using Handler = grpc::internal::RpcMethodHandler<RawService, grpc::ByteBuffer, grpc::ByteBuffer>;
    const auto& descriptor = sonde::Service::descriptor();
    for (int i = 0; i < descriptor.method_count(); ++i) {
      const auto& method = *descriptor.method(i);
      const auto answer = [&service, &method](RawService*, grpc::ServerContext* context,
                                              const grpc::ByteBuffer* request, grpc::ByteBuffer* response) {
        return Answer(service, method, *context, *request, *response);
      };
      paths_.push_back("/" + descriptor.full_name() + "/" + method.name());
      AddMethod(new grpc::internal::RpcServiceMethod(paths_.back().c_str(), grpc::internal::RpcMethod::NORMAL_RPC,
                                                     new Handler(answer, this)));
    }
  }

 private:
  std::deque<std::string> paths_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsOf(const TlsFiles& tls) {
  if (!tls.on()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  auto& pair = options.pem_key_cert_pairs.emplace_back();
  SONDE_ASSIGN_OR_RETURN(pair.cert_chain, ReadSecret(tls.certificate));
  SONDE_ASSIGN_OR_RETURN(pair.private_key, ReadSecret(tls.key));
  if (!tls.client_ca.empty()) {
    // Access asks for the certificate, so that its absence gets a clear error and health checks need none.
    options.client_certificate_request = GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY;
    SONDE_ASSIGN_OR_RETURN(options.pem_root_certs, ReadSecret(tls.client_ca));
  }
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct GrpcServer::State {
  explicit State(Service& service) : raw(service) {}

  RawService raw;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
};

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(Service& service, const std::string& address,
                                                              const TlsFiles& tls, std::size_t buffer_bytes) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  auto state = std::make_unique<State>(service);
  grpc::ServerBuilder builder;
  builder.RegisterService(&state->raw);
  builder.SetMaxReceiveMessageSize(limits::kMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(buffer_bytes));
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);  // idle threads kept for the next burst
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);           // or a second server shares the port silently
  // gRPC inflates a message before it checks its size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // An instrument may be silent for hours, and pings to keep its connection through a firewall.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  if (!address.empty()) {
    SONDE_ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(tls));
    builder.AddListeningPort(address, credentials, &state->port);
  }
  state->server = builder.BuildAndStart();
  if (state->server == nullptr) {
    return absl::FailedPreconditionError("--listen: cannot listen on " + address + "; is another server there?");
  }
  std::unique_ptr<GrpcServer> server(new GrpcServer(std::move(state)));
  server->state_->server->GetHealthCheckService()->SetServingStatus(Service::descriptor().full_name(), true);
  return server;
}

GrpcServer::GrpcServer(std::unique_ptr<State> state) : state_(std::move(state)) {}

GrpcServer::~GrpcServer() { state_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1)); }

void GrpcServer::SetHealthy(bool healthy) { state_->server->GetHealthCheckService()->SetServingStatus(healthy); }

void GrpcServer::StopBeingHealthy() { state_->server->GetHealthCheckService()->Shutdown(); }

std::shared_ptr<grpc::Channel> GrpcServer::channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(limits::kMessageBytes);
  return state_->server->InProcessChannel(arguments);
}

int GrpcServer::port() const { return state_->port; }

void CaptureLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* entry) { Log(LogLevel::kWarning, "grpc", {{"error", entry->message}}); });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel, const char*, int, const std::string& message) {
    Log(LogLevel::kWarning, "protobuf", {{"error", message}});
  });
}

}  // namespace sonde
