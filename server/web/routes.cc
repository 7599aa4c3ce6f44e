#include "web/routes.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "rpc/address.h"
#include "rpc/wire.h"
#include "sheets/write.h"
#include "web/dashboard/dashboard.h"
#include "web/json.h"

namespace sonde {
namespace {

using absl::StatusCode;

constexpr char kJson[] = "application/json";
constexpr char kText[] = "text/plain; charset=utf-8";
// The text, the converter's copies, and the binary form, in which "0," takes nine bytes.
constexpr std::size_t kMemoryPerJsonByte = 12;

// google/rpc/code.proto's mapping, by code.
constexpr std::array kHttpStatus = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                    400, 409, 400, 501, 500, 503, 500, 401};

// `http_status` is for what HTTP has a more exact word for.
HttpResponse Refuse(const absl::Status& status, int http_status = 0) {
  const google::rpc::Status details = ToRpcStatus(status);
  HttpResponse response = {http_status != 0 ? http_status : kHttpStatus.at(status.raw_code()), kJson, ToJson(details)};
  if (IsRetryable(status)) response.headers.emplace_back("Retry-After", std::to_string(kRetrySeconds));
  if (absl::IsUnauthenticated(status)) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (absl::IsResourceExhausted(status) && ReasonOf(status) == "LIMIT_EXCEEDED") response.status = 413;
  return response;
}

HttpResponse Only(const std::string& method, const HttpRequest& request) {
  HttpResponse response = Refuse(Error(StatusCode::kUnimplemented, "METHOD_NOT_ALLOWED",
                                       absl::StrCat(request.path, " takes ", method, ", not ", Quote(request.method))),
                                 405);
  response.headers.emplace_back("Allow", method);
  return response;
}

// Without a token, only the browser's same-origin rule keeps foreign pages out. A page can dodge it by pointing its own
// name at this machine, which shows in Host, or by posting without reading the reply, which shows in Origin.
absl::Status CheckSameSite(const Service& service, const std::vector<std::string>& hostnames,
                           const HttpRequest& request) {
  const std::string host = HostOf(request.host);
  const auto is_host = [&](const std::string& name) { return absl::EqualsIgnoreCase(name, host); };
  if (!service.access()->needs_token() && host != "localhost" && !IsIpAddress(host) &&
      std::none_of(hostnames.begin(), hostnames.end(), is_host)) {
    return Error(StatusCode::kPermissionDenied, "FOREIGN_HOST",
                 "Host: " + Quote(request.host) + " must be localhost, an IP address, or one of --hostnames");
  }
  if (!request.origin.empty() && !absl::EqualsIgnoreCase(request.origin, "http://" + request.host) &&
      !absl::EqualsIgnoreCase(request.origin, "https://" + request.host)) {
    return Error(StatusCode::kPermissionDenied, "FOREIGN_ORIGIN",
                 "Origin: " + Quote(request.origin) + " must be this server, since no other page may call it");
  }
  return absl::OkStatus();
}

absl::StatusOr<HttpResponse> CallAsJson(Service& service, const Service::Method& method, const HttpRequest& request) {
  if (request.method != "POST") return Only("POST", request);
  const std::string media_type = request.content_type.substr(0, request.content_type.find(';'));
  if (!absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(media_type), kJson)) {
    return Refuse(Error(StatusCode::kInvalidArgument, "NOT_JSON",
                        "Content-Type: " + Quote(request.content_type) + " must be application/json"),
                  415);
  }
  std::string binary;
  const auto read = [&](Admission::Ticket& ticket) -> absl::StatusOr<std::string_view> {
    const auto reserve = [&](std::size_t size) { return ticket.Reserve(kMemoryPerJsonByte * size); };
    SONDE_ASSIGN_OR_RETURN(const std::string json, request.read_body(reserve));
    SONDE_ASSIGN_OR_RETURN(binary, JsonToBinary(*method.input_type(), json));
    return binary;
  };
  SONDE_ASSIGN_OR_RETURN(const auto reply, service.Handle(method, request.caller, read));
  return HttpResponse{200, kJson, ToJson(*reply)};
}

template <typename Reply>
absl::StatusOr<Reply> CallAs(const Caller& caller, Service& service, const char* name,
                             const google::protobuf::Message& request) {
  const std::string bytes = request.SerializeAsString();
  const auto read = [&](Admission::Ticket&) -> absl::StatusOr<std::string_view> { return bytes; };
  SONDE_ASSIGN_OR_RETURN(const auto reply, service.Handle(*Service::descriptor().FindMethodByName(name), caller, read));
  return static_cast<Reply&&>(*reply);
}

absl::StatusOr<HttpResponse> DownloadTrials(Service& service, const std::string& session_id, const Caller& caller) {
  v1::ListTrialsRequest list;
  list.set_session_id(session_id);
  list.set_page_size(10'000);
  std::vector<v1::Trial> trials;
  do {
    SONDE_ASSIGN_OR_RETURN(auto page, CallAs<v1::ListTrialsResponse>(caller, service, "ListTrials", list));
    std::move(page.mutable_trials()->begin(), page.mutable_trials()->end(), std::back_inserter(trials));
    list.set_page_token(page.next_page_token());
  } while (!list.page_token().empty());

  v1::GetSessionRequest get;  // last, so that the spec has every response that the trials do
  get.set_session_id(session_id);
  SONDE_ASSIGN_OR_RETURN(const auto session, CallAs<v1::Session>(caller, service, "GetSession", get));
  return HttpResponse{
      200,
      "text/csv; charset=utf-8",
      sheets::TrialsCsv(session, trials),
      {{"Content-Disposition", absl::StrCat("attachment; filename=\"", session.session_id(), ".csv\"")}}};
}

absl::StatusOr<HttpResponse> Dispatch(Service& service, const std::vector<std::string>& hostnames,
                                      const HttpRequest& request) {
  SONDE_RETURN_IF_ERROR(request.syntax);
  SONDE_RETURN_IF_ERROR(CheckSameSite(service, hostnames, request));
  absl::string_view rest = request.path;
  if (absl::ConsumePrefix(&rest, "/v1/")) {
    if (const auto* method = Service::descriptor().FindMethodByName(std::string(rest))) {
      return CallAsJson(service, *method, request);
    }
  }
  if (request.method == "GET") {
    if (absl::ConsumePrefix(&rest, "sessions/") && absl::ConsumeSuffix(&rest, "/trials.csv")) {
      return DownloadTrials(service, std::string(rest), request.caller);
    }
    if (request.path == "/healthz") return HttpResponse{200, kText, "alive\n"};
    if (request.path == "/readyz") {
      return service.ready() ? HttpResponse{200, kText, "ready\n"} : HttpResponse{503, kText, "not ready\n"};
    }
    if (request.path == "/metrics") {
      SONDE_RETURN_IF_ERROR(service.access()->Check(request.caller, Role::kRead).status());
      return HttpResponse{200, "text/plain; version=0.0.4; charset=utf-8", service.MetricsText()};
    }
    for (const auto& [path, content_type, body] : DashboardFiles()) {
      if (request.path == path) return HttpResponse{200, std::string(content_type), std::string(body)};
    }
  }
  return Error(StatusCode::kNotFound, "NO_SUCH_PATH",
               absl::StrCat("nothing answers ", Quote(request.method + " " + request.path),
                            "; a call looks like POST /v1/ListSessions"));
}

}  // namespace

HttpResponse AnswerHttp(Service& service, const std::vector<std::string>& hostnames, const HttpRequest& request) {
  absl::StatusOr<HttpResponse> outcome = Dispatch(service, hostnames, request);
  HttpResponse response = outcome.ok() ? *std::move(outcome) : Refuse(outcome.status());
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", std::string(kDashboardPolicy)},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Cross-Origin-Resource-Policy", "same-origin"},
                                                   {"Cross-Origin-Opener-Policy", "same-origin"},
                                                   {"Referrer-Policy", "same-origin"},
                                                   {"Cache-Control", "no-store"}});
  return response;
}

}  // namespace sonde
