#include "server.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <optional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/errors.h"
#include "base/limits.h"
#include "numeric/linalg.h"
#include "rpc/address.h"
#include "rpc/grpc_server.h"
#include "rpc/log.h"
#include "session/sessions.h"
#include "web/routes.h"

extern "C" {
char* openblas_get_corename();
void gotoblas_dynamic_init();
void gotoblas_dynamic_quit();
int blas_thread_shutdown_();
}

namespace sonde {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kStorePatience(3);

// A step allocates and frees many large matrices. By default glibc would hand each back to the kernel, and fault it in
// again page by page; and with an arena for each thread it would seldom reuse them.
void TuneAllocator() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);  // also keeps an arena's spare heap
  mallopt(M_ARENA_MAX, std::clamp<int>(std::thread::hardware_concurrency(), 2, 16));
}

// OpenBLAS 0.3.21 takes recent Intel processors for a Prescott, whose kernel is four times slower.
void ReplacePrescottKernel() {
#ifdef __x86_64__
  if (std::string(openblas_get_corename()) != "Prescott" || !__builtin_cpu_supports("avx2") ||
      !__builtin_cpu_supports("fma") || std::getenv("OPENBLAS_CORETYPE") != nullptr) {
    return;
  }
  setenv("OPENBLAS_CORETYPE", "Haswell", 1);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  unsetenv("OPENBLAS_CORETYPE");  // simulators that we start must not inherit it
#endif
}

// Returns the name of the BLAS kernel.
const absl::StatusOr<std::string>& PrepareProcess() {
  static const absl::StatusOr<std::string> kernel = [] {
    TuneAllocator();
    CaptureLibraryLogs();
    ReplacePrescottKernel();
    absl::StatusOr<std::string> started = StartBlas();
    blas_thread_shutdown_();  // it started a thread for each core on loading, and they spin before they sleep
    return started;
  }();
  return kernel;
}

absl::StatusOr<std::optional<Address>> ParseListener(const std::string& flag, const std::string& text) {
  if (text == "off") return std::nullopt;
  return Address::Parse(flag, text);
}

bool IsFile(const std::string& store) { return store.find("://") == std::string::npos && store != ":memory:"; }

fs::path SecretsFolder(const ServerOptions& options) {
  if (!options.secrets.empty()) return options.secrets;
  return fs::absolute(IsFile(options.store) ? options.store : DefaultStore()).parent_path() / "secrets";
}

struct Security {
  TlsFiles tls;
  std::string tokens;

  Access LoadAccess() const { return {tokens, !tls.client_ca.empty()}; }
};

// What the flags name and, off loopback, whatever else is needed, which is made on first use.
absl::StatusOr<Security> Secure(const ServerOptions& options, const std::vector<std::string>& hostnames,
                                std::initializer_list<std::optional<Address>> listeners) {
  bool exposed = false;
  std::vector<std::string> names = hostnames;
  for (const auto& listener : listeners) {
    if (!listener || listener->IsLoopback()) continue;
    exposed = true;
    names.push_back(listener->Reachable().host);
  }

  Security security = {{options.tls_cert, options.tls_key, options.client_ca}, options.tokens};
  if (exposed && !security.tls.on() && !options.insecure_no_tls) {
    security.tls.certificate = SecretsFolder(options) / "server.crt";
    security.tls.key = SecretsFolder(options) / "server.key";
    SONDE_RETURN_IF_ERROR(EnsureCertificate(security.tls, names));
  }
  if (exposed && security.tokens.empty() && !options.insecure_no_token) {
    security.tokens = SecretsFolder(options) / "tokens";
    SONDE_RETURN_IF_ERROR(EnsureToken(fs::path(security.tokens) / "owner.admin"));
  }
  if (!security.tls.on() && !security.tls.client_ca.empty()) {
    return absl::InvalidArgumentError("--client_ca needs TLS: give --tls_cert and --tls_key too");
  }
  SONDE_RETURN_IF_ERROR(CheckTlsFiles(security.tls));
  if (exposed && (!security.tls.on() || security.tokens.empty())) {
    Log(LogLevel::kWarning, "insecure",
        {{"note", security.tokens.empty() ? "anyone who can reach this server can read, change and delete its sessions"
                                          : "tokens and results cross the network unencrypted"}});
  }
  return security;
}

void SayHowToConnect(const Security& security, const Address& address) {
  const fs::path owner = fs::path(security.tokens) / "owner.admin";
  if (!security.tls.on() || security.tokens.empty() || !fs::exists(owner)) return;
  Log(LogLevel::kInfo, "how_to_connect",
      {{"command", absl::StrCat("SONDE_TOKEN=$(cat ", owner.string(), ") sonde --server=",
                                address.Reachable().ToString(), " --ca-file=", security.tls.certificate, " list")},
       {"note", "copy those two files to each client; from another machine, use a name given in --hostnames"}});
}

std::size_t Mebibytes(int count) { return static_cast<std::size_t>(count) << 20; }

}  // namespace

std::string DefaultStore() {
  const char* data = std::getenv("XDG_DATA_HOME");
  const char* home = std::getenv("HOME");
  // The XDG specification ignores a relative path.
  const fs::path folder =
      data != nullptr && data[0] == '/' ? data : fs::path(home != nullptr ? home : "/") / ".local/share";
  return folder / "sonde/sonde.db";
}

// Members are destroyed from the last to the first, each before those that it uses.
struct Server::State {
  // Keeps gRPC's health in step with the store.
  void Watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
      // Deferred only if no thread is to be had.
      std::future<absl::Status> check =
          std::async(std::launch::async | std::launch::deferred, [this] { return sessions->Ping(); });
      if (check.wait_for(kStorePatience) == std::future_status::timeout) {
        grpc->SetHealthy(service->NoteStore(absl::UnavailableError("the store does not answer")));
      }
      grpc->SetHealthy(service->NoteStore(check.get()));
    }
  }

  Security security;
  std::chrono::milliseconds patience{};
  std::optional<ThreadPool> pool;
  std::unique_ptr<Sessions> sessions;
  std::optional<Service> service;
  std::unique_ptr<GrpcServer> grpc;
  std::unique_ptr<Listener> http;
  std::jthread watcher;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  SetLogLevel(options.quiet ? LogLevel::kError : options.verbose ? LogLevel::kDebug : LogLevel::kInfo);
  SONDE_ASSIGN_OR_RETURN(const std::string kernel, PrepareProcess());
  SONDE_ASSIGN_OR_RETURN(std::optional<Address> grpc, ParseListener("--listen", options.listen));
  SONDE_ASSIGN_OR_RETURN(std::optional<Address> http, ParseListener("--http_listen", options.http_listen));
  SONDE_ASSIGN_OR_RETURN(const std::vector<std::string> hostnames, ParseHostnames(options.hostnames));
  // First, so that no secrets are made beside a store that is refused.
  const bool is_new = IsFile(options.store) && ::access(options.store.c_str(), F_OK) != 0;
  SONDE_ASSIGN_OR_RETURN(std::unique_ptr<Sessions> sessions,
                         Sessions::Open({.store = options.store, .cache_bytes = Mebibytes(options.cache_mib)}));
  if (is_new) Log(LogLevel::kInfo, "created", {{"file", options.store}});
  SONDE_ASSIGN_OR_RETURN(const Security security, Secure(options, hostnames, {grpc, http}));
  Access access = security.LoadAccess();
  SONDE_RETURN_IF_ERROR(access.fault());

  auto state = std::make_unique<State>();
  state->security = security;
  state->patience = std::chrono::milliseconds(std::llround(1000 * options.drain_seconds));
  ThreadPool& pool = state->pool.emplace(options.threads);
  state->sessions = std::move(sessions);
  // More turns than cores, so that a short call starts at once beside long ones. OpenBLAS has room for 128 callers.
  const AdmissionOptions admission = {.calls = options.max_calls,
                                      .turns = std::clamp(4 * pool.threads(), 8, 64),
                                      .request_bytes = Mebibytes(options.request_memory_mib)};
  Service& service = state->service.emplace(*state->sessions, pool, std::move(access), admission);

  const std::size_t buffer_bytes = std::max<std::size_t>(admission.request_bytes, 4 * limits::kMessageBytes);
  SONDE_ASSIGN_OR_RETURN(state->grpc,
                         GrpcServer::Start(service, grpc ? grpc->ToString() : "", security.tls, buffer_bytes));
  if (grpc) grpc->port = state->grpc->port();
  if (http) {
    const auto serve = [&service, hostnames](Connection& connection) {
      ServeHttp(connection, [&](const HttpRequest& request) { return AnswerHttp(service, hostnames, request); });
    };
    SONDE_ASSIGN_OR_RETURN(state->http, Listener::Start(*http, security.tls, serve));
    http->port = state->http->port();
  }
  state->watcher = std::jthread(std::bind_front(&State::Watch, state.get()));

  if (grpc) SayHowToConnect(security, *grpc);
  Log(LogLevel::kInfo, "serving",
      {{"grpc", grpc ? grpc->ToString() : "off"},
       {"http", http ? http->ToString() : "off"},
       {"dashboard",
        http ? absl::StrCat(security.tls.on() ? "https" : "http", "://", http->Reachable().ToString()) : ""},
       {"store", options.store.find("://") == std::string::npos ? options.store : "postgresql"},  // URLs hold passwords
       {"certificate", security.tls.certificate},
       {"tokens", security.tokens},
       {"threads", std::to_string(pool.threads())},
       {"blas", kernel}});
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() {
  Log(LogLevel::kInfo, "draining");
  state_->watcher.request_stop();
  state_->grpc->StopBeingHealthy();
  state_->service->Drain(state_->patience);
  state_.reset();
  Log(LogLevel::kInfo, "stopped");
}

void Server::ReloadTokens() {
  const Access access = state_->security.LoadAccess();
  state_->service->SetAccess(access);
  Log(access.fault().ok() ? LogLevel::kInfo : LogLevel::kError, "tokens_reloaded",
      {{"error", std::string(access.fault().message())}});
}

std::shared_ptr<grpc::Channel> Server::channel() const { return state_->grpc->channel(); }
int Server::port() const { return state_->grpc->port(); }
int Server::http_port() const { return state_->http ? state_->http->port() : 0; }

}  // namespace sonde
