#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <thread>

#include "absl/strings/ascii.h"
#include "rpc/log.h"
#include "server.h"

namespace {

constexpr double kSecondsToStop = 10;  // once draining has ended

void DescribeFlags(CLI::App& app, sonde::ServerOptions& options) {
  const auto positive = CLI::Range(1, 1 << 20).description("");
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", options.listen, "HOST:PORT for gRPC, or off; port 0 picks a free one");
  app.add_option("--http_listen", options.http_listen, "The same for JSON, the dashboard, metrics and probes");
  app.add_option("--store", options.store, "A SQLite file, or a postgresql:// URL");
  app.add_flag("--quiet", options.quiet, "Log only errors");
  app.add_flag("--verbose", options.verbose, "Log every call, not just those that fail or take a second");

  app.option_defaults()->group("Access (off loopback, a certificate and a token are made unless given)");
  auto* certificate = app.add_option("--tls_cert", options.tls_cert, "The server's certificate chain, a PEM file");
  auto* key = app.add_option("--tls_key", options.tls_key, "Its key, a PEM file")->needs(certificate);
  certificate->needs(key);
  app.add_option("--client_ca", options.client_ca, "Require client certificates signed by one in this PEM file");
  app.add_option("--tokens", options.tokens, "A folder of tokens, in files NAME.read, NAME.write or NAME.admin");
  app.add_option("--secrets", options.secrets, "Where to keep what is made; by default `secrets` beside the store");
  app.add_option("--hostnames", options.hostnames, "The names and addresses that clients use, with commas between")
      ->delimiter(',')
      ->default_str("");
  app.add_flag("--insecure_no_tls", options.insecure_no_tls, "Serve off loopback unencrypted");
  app.add_flag("--insecure_no_token", options.insecure_no_token, "Serve off loopback to anyone");

  app.option_defaults()->group("Resources");
  app.add_option("--threads", options.threads, "For numerical work; 0 means one a core")
      ->check(CLI::Range(0, 1024).description(""));
  app.add_option("--max_calls", options.max_calls, "Calls in progress, of each kind: writes, reads and model work")
      ->check(positive);
  app.add_option("--request_memory_mib", options.request_memory_mib, "For all large requests in progress")
      ->check(positive);
  app.add_option("--cache_mib", options.cache_mib, "For idle sessions and their models")->check(positive);
  app.add_option("--drain_seconds", options.drain_seconds, "How long calls may run on after SIGTERM")
      ->check(CLI::Range(0.0, 3600.0).description(""));

  for (CLI::Option* option : app.get_options()) {
    if (option != app.get_help_ptr()) option->envname("SONDE_" + absl::AsciiStrToUpper(option->get_single_name()));
  }
  app.set_version_flag("--version", "sonde-server " SONDE_VERSION)->group("Options");
}

// The usual soft limit of 1,024 is fewer than the connections that we accept.
void AllowManyFiles() {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// A call that waits for the store cannot be cancelled. Ending without it is as safe as kill -9.
void ExitAfter(double seconds) {
  std::thread([seconds] {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    sonde::Log(sonde::LogLevel::kError, "stopped", {{"error", "some work did not end, as when the store hangs"}});
    std::_Exit(1);
  }).detach();
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Tells laboratories and simulators which experiment to run next.", "sonde-server");
  sonde::ServerOptions options;
  DescribeFlags(app, options);
  app.allow_extras();  // CLI11's own refusal would repeat them whole, and one may hold a password
  CLI11_PARSE(app, argc, argv);
  if (const std::vector<std::string> extras = app.remaining(); !extras.empty()) {
    const std::string& extra = extras.front();
    const std::string name = extra.starts_with('-') ? extra.substr(0, extra.find('=')) : "an argument without a flag";
    return app.exit(CLI::ExtrasError({name}));
  }

  // Every thread started from here on inherits the mask, so that only sigwait sees these.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a write past a size limit then fails as on a full disk
  AllowManyFiles();

  const auto server = sonde::Server::Start(options);
  if (!server.ok()) {
    sonde::Log(sonde::LogLevel::kError, "cannot_start", {{"error", std::string(server.status().message())}});
    return 1;
  }
  int received = 0;
  while (sigwait(&signals, &received) == 0 && received == SIGHUP) (*server)->ReloadTokens();
  ExitAfter(options.drain_seconds + kSecondsToStop);
  return 0;
}
