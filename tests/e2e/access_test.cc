#include <csignal>
#include <fstream>
#include <future>

#include "harness/http.h"
#include "harness/loads.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Access : public testing::Test {
 protected:
  static std::string SecretOf(const std::string& name) { return "a-long-secret-of-" + name; }
  static std::string Bearer(const std::string& secret) { return "Authorization: Bearer " + secret; }

  // Returns the flag for a folder of these tokens.
  std::string Tokens(const std::vector<std::string>& files) {
    std::filesystem::create_directory(folder_ / "tokens");
    for (const std::string& file : files) std::ofstream(folder_ / ("tokens/" + file)) << SecretOf(file) << "\n";
    return "--tokens=" + folder_ / "tokens";
  }

  // Makes NAME.crt and NAME.key, signed by `issuer` or by itself.
  void MakeCertificate(const std::string& name, const std::string& issuer = "") {
    std::vector<std::string> command = {"openssl",
                                        "req",
                                        "-x509",
                                        "-newkey",
                                        "ec",
                                        "-pkeyopt",
                                        "ec_paramgen_curve:P-256",
                                        "-noenc",
                                        "-subj",
                                        "/CN=" + name,
                                        "-out",
                                        name + ".crt",
                                        "-keyout",
                                        name + ".key",
                                        "-addext",
                                        "subjectAltName=IP:127.0.0.1"};
    if (!issuer.empty()) command.insert(command.end(), {"-CA", issuer + ".crt", "-CAkey", issuer + ".key"});
    const Outcome outcome = RunProgram(command, folder_.path());
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  }

  static Client Connect(const ServerProcess& server, ClientOptions options) {
    options.retry_for = {};
    return Ok(Client::Connect(server.address(), options));
  }
  static absl::Status List(const ServerProcess& server, const ClientOptions& options) {
    return Connect(server, options).ListSessions({}).status();
  }
  static std::string AuthorOfFirstTrial(const Client& client) {
    const std::string id = Ok(client.ListTrials(Json(R"({"session_id": "s"})"))).trials(0).trial_id();
    return Ok(client.GetTrialHistory(Json(R"({"session_id": "s", "trial_id": "$0"})", id))).revisions(0).author();
  }
  static void ExpectNoStart(const std::vector<std::string>& flags, const std::string& message) {
    EXPECT_THAT([&] { ServerProcess{flags}; }, testing::ThrowsMessage<std::runtime_error>(HasSubstr(message)));
  }

  TempDir folder_;
};

TEST_F(Access, RolesHoldOnBothTransports) {
  const ServerProcess server({Tokens({"wall.read", "furnace.write", "owner.admin"}), "--verbose"});
  const Client reader = Connect(server, {.token = SecretOf("wall.read")});
  const Client writer = Connect(server, {.token = SecretOf("furnace.write")});
  const v1::DeleteSessionRequest remove = Json(R"({"session_id": "s", "force": true})");
  CreateMeasuredSession(writer, "s", 1, 1);
  EXPECT_EQ(AuthorOfFirstTrial(reader), "furnace");
  EXPECT_EQ(ErrorReason(List(server, {})), "TOKEN_REQUIRED");
  EXPECT_EQ(ErrorReason(List(server, {.token = SecretOf("wall.rea")})), "TOKEN_UNKNOWN");
  EXPECT_THAT(reader.SuggestNext(Suggest("s")).status(), IsError(absl::StatusCode::kPermissionDenied, "needs write"));
  EXPECT_EQ(ErrorReason(writer.DeleteSession(remove).status()), "ROLE_TOO_LOW");
  EXPECT_EQ(ErrorReason(writer.BackupStore({}).status()), "ROLE_TOO_LOW");

  const std::string base = server.http_address();
  const std::vector<std::string> as_reader = {"-H", Bearer(SecretOf("wall.read"))};
  EXPECT_EQ(Post(base, "ListSessions", "{}").status, 401);
  EXPECT_EQ(Post(base, "ListSessions", "{}", as_reader).status, 200);
  for (const char* write : {"CreateSession", "UpdateSession", "DeleteSession", "SuggestNext", "ReportResult",
                            "AmendTrial", "AbandonTrials", "ImportSession", "BackupStore"}) {
    EXPECT_EQ(Post(base, write, "{}", as_reader).status, 403) << write;
  }
  for (const char* path : {"/metrics", "/v1/sessions/s/trials.csv"}) {
    EXPECT_EQ(Curl(base + path).status, 401) << path;
    EXPECT_EQ(Curl(base + path, as_reader).status, 200) << path;
  }
  for (const char* path : {"/", "/healthz", "/readyz"}) EXPECT_EQ(Curl(base + path).status, 200) << path;

  EXPECT_TRUE(Connect(server, {.token = SecretOf("owner.admin")}).DeleteSession(remove).ok());
  EXPECT_THAT(server.log(), HasSubstr("author=furnace"));
  EXPECT_THAT(server.log(), Not(HasSubstr(SecretOf(""))));
}

TEST_F(Access, OffLoopbackItMakesACertificateAndATokenAndKeepsThem) {
  ServerProcess server({"--listen=0.0.0.0:0", "--store=" + folder_ / "sonde.db"});
  const std::string certificate = folder_ / "secrets/server.crt";
  std::string token;
  std::ifstream(folder_ / "secrets/tokens/owner.admin") >> token;
  ASSERT_EQ(token.size(), 64);
  for (const char* secret : {"secrets/server.key", "secrets/tokens/owner.admin"}) {
    using std::filesystem::perms;
    EXPECT_EQ(std::filesystem::status(folder_ / secret).permissions(), perms::owner_read | perms::owner_write);
  }
  std::filesystem::copy(certificate, folder_ / "first.crt");
  server.Kill();
  server.Start();

  const std::string first = folder_ / "first.crt";
  EXPECT_EQ(List(server, {.token = token, .ca_file = first}), absl::OkStatus());
  EXPECT_EQ(ErrorReason(List(server, {.ca_file = first})), "TOKEN_REQUIRED");
  EXPECT_TRUE(absl::IsUnavailable(List(server, {.token = token})));
  const std::string https = "https://" + server.http_address();
  EXPECT_EQ(Post(https, "ListSessions", "{}", {"--cacert", first, "-H", Bearer(token)}).status, 200);
  EXPECT_EQ(Post(https, "ListSessions", "{}", {"--cacert", first}).status, 401);
  EXPECT_EQ(Post(server.http_address(), "ListSessions", "{}", {"-H", Bearer(token)}).status, 0);
  EXPECT_THAT(server.log(), HasSubstr("--ca-file=" + certificate));
  EXPECT_THAT(server.log(), Not(HasSubstr(token)));

  ExpectNoStart({"--listen=0.0.0.0:0", "--store=" + server.store(), "--hostnames=lab.example"}, "does not cover");
}

TEST_F(Access, ServersThatFirstStartTogetherShareOneCertificate) {
  const std::vector<std::string> flags = {"--listen=0.0.0.0:0", "--store=" + folder_ / "sonde.db",
                                          "--hostnames=a.example, B.example c.example"};
  std::vector<std::future<void>> starts(4);
  for (auto& start : starts) start = std::async(std::launch::async, [&] { ServerProcess{flags}; });
  for (auto& start : starts) EXPECT_NO_THROW(start.get());
  EXPECT_THAT(RunProgram({"openssl", "x509", "-text", "-in", folder_ / "secrets/server.crt"}).out,
              HasSubstr("DNS:a.example, DNS:b.example, DNS:c.example"));
}

TEST_F(Access, SighupReadsTheTokensAgain) {
  const ServerProcess server({Tokens({"old.read"})});
  const auto reload = [&](const char* event) {
    kill(server.pid(), SIGHUP);
    return Eventually([&] { return server.log().find(event) != std::string::npos; });
  };
  std::filesystem::rename(folder_ / "tokens/old.read", folder_ / "tokens/old.read~");
  ASSERT_TRUE(reload("holds no token"));
  EXPECT_EQ(ErrorReason(List(server, {.token = SecretOf("old.read")})), "TOKEN_UNKNOWN");
  EXPECT_EQ(ErrorReason(List(server, {})), "TOKEN_REQUIRED");
  Tokens({"new.read"});
  ASSERT_TRUE(reload("level=info event=tokens_reloaded"));
  EXPECT_EQ(List(server, {.token = SecretOf("new.read")}), absl::OkStatus());
}

TEST_F(Access, EachInsecureFlagGivesUpOnlyWhatItNames) {
  const std::string secrets = "--secrets=" + folder_.path().string();
  const ServerProcess plain({"--http_listen=0.0.0.0:0", secrets, "--insecure_no_tls"});
  EXPECT_EQ(ErrorReason(List(plain, {})), "TOKEN_REQUIRED");
  EXPECT_THAT(plain.log(), HasSubstr("level=warning event=insecure"));

  const ServerProcess open({"--http_listen=0.0.0.0:0", secrets, "--insecure_no_token"});
  EXPECT_TRUE(absl::IsUnavailable(List(open, {})));
  EXPECT_EQ(List(open, {.ca_file = folder_ / "server.crt"}), absl::OkStatus());
}

TEST_F(Access, ClientCertificatesAreRequiredVerifiedAndRecorded) {
  MakeCertificate("ca");
  MakeCertificate("server");
  MakeCertificate("robot", "ca");
  MakeCertificate("stranger");
  const std::string trusted = folder_ / "server.crt";
  const ServerProcess server({"--tls_cert=" + trusted, "--tls_key=" + folder_ / "server.key",
                              "--client_ca=" + folder_ / "ca.crt", Tokens({"lab.write"})});
  const std::string token = SecretOf("lab.write");
  const auto as = [&](const std::string& name) {
    return ClientOptions{.token = token,
                         .ca_file = trusted,
                         .cert_file = folder_ / (name + ".crt"),
                         .key_file = folder_ / (name + ".key")};
  };
  CreateMeasuredSession(Connect(server, as("robot")), "s", 1, 1);
  EXPECT_EQ(AuthorOfFirstTrial(Connect(server, as("robot"))), "lab (robot)");
  EXPECT_FALSE(List(server, as("stranger")).ok());
  EXPECT_EQ(ErrorReason(List(server, {.token = token, .ca_file = trusted})), "CERTIFICATE_REQUIRED");

  const std::string https = "https://" + server.http_address();
  const auto status_as = [&](const ClientOptions& who) {
    const std::vector<std::string> options = {"--cacert", trusted,       "-H",    Bearer(token),
                                              "--cert",   who.cert_file, "--key", who.key_file};
    return Post(https, "ListSessions", "{}", options).status;
  };
  EXPECT_EQ(status_as(as("robot")), 200);
  EXPECT_EQ(status_as(as("stranger")), 0);
  EXPECT_EQ(Post(https, "ListSessions", "{}", {"--cacert", trusted, "-H", Bearer(token)}).status, 401);
  EXPECT_EQ(Curl(https + "/readyz", {"--cacert", trusted}).status, 200);
}

TEST_F(Access, AFaultySetUpStopsTheServerAndSaysWhy) {
  ExpectNoStart({"--tokens=" + folder_ / "none"}, "must be a readable folder");
  ExpectNoStart({Tokens({})}, "holds no token");
  std::ofstream(folder_ / "tokens/a.read") << "short";
  ExpectNoStart({Tokens({})}, "16 or more");
  std::ofstream(folder_ / "tokens/b.admin") << SecretOf("a.read");
  ExpectNoStart({Tokens({"a.read"})}, "same secret");
  ExpectNoStart({Tokens({"b.admin", "c.root"})}, "must be named");

  MakeCertificate("one");
  MakeCertificate("two");
  ExpectNoStart({"--tls_cert=" + folder_ / "one.crt"}, "--tls_key");
  ExpectNoStart({"--tls_cert=" + folder_ / "one.crt", "--tls_key=" + folder_ / "two.key"}, "is not the key of");
  ExpectNoStart({"--tls_cert=" + folder_ / "one.key", "--tls_key=" + folder_ / "one.key"}, "must hold a certificate");
  ExpectNoStart({"--client_ca=" + folder_ / "one.crt"}, "needs TLS");
  RunProgram({"openssl", "x509", "-in", "one.crt", "-key", "one.key", "-days", "-1", "-out", "old.crt"},
             folder_.path());
  ExpectNoStart({"--tls_cert=" + folder_ / "old.crt", "--tls_key=" + folder_ / "one.key"}, "has expired");
  ExpectNoStart({"--hostnames=lab.example:50051"}, "without a port");
  EXPECT_THAT(RunProgram({Program("sonde-server"), "--stor=postgresql://u:secret@/d"}).err,
              testing::AllOf(HasSubstr("--stor"), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace sonde::test
