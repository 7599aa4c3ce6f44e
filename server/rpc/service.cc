#include "rpc/service.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <mutex>

#include "base/errors.h"
#include "base/limits.h"
#include "rpc/log.h"
#include "rpc/wire.h"
#include "session/sessions.h"

namespace sonde {
namespace {

using Clock = std::chrono::steady_clock;
using google::protobuf::Message;

constexpr double kSlowCallSeconds = 1;

struct Route {
  std::function<Service::Outcome(Sessions&, const Message&, const Call&)> handler;
  Role role;
  Lane lane;
};

template <typename Request, typename Reply>
Route To(absl::StatusOr<Reply> (Sessions::*method)(const Request&, const Call&), Role role, Lane lane) {
  return {[method](Sessions& sessions, const Message& request, const Call& call) -> Service::Outcome {
            SONDE_ASSIGN_OR_RETURN(Reply reply, (sessions.*method)(static_cast<const Request&>(request), call));
            if (reply.ByteSizeLong() > limits::kMessageBytes) return MessageTooLarge("reply");
            return std::make_unique<Reply>(std::move(reply));
          },
          role, lane};
}

const Route& RouteOf(const Service::Method& method) {
  static const std::map<std::string, Route> routes = {
      {"CreateSession", To(&Sessions::CreateSession, Role::kWrite, Lane::kWrite)},
      {"GetSession", To(&Sessions::GetSession, Role::kRead, Lane::kRead)},
      {"ListSessions", To(&Sessions::ListSessions, Role::kRead, Lane::kRead)},
      {"UpdateSession", To(&Sessions::UpdateSession, Role::kWrite, Lane::kWrite)},
      {"DeleteSession", To(&Sessions::DeleteSession, Role::kAdmin, Lane::kWrite)},
      {"SuggestNext", To(&Sessions::SuggestNext, Role::kWrite, Lane::kModel)},
      {"ReportResult", To(&Sessions::ReportResult, Role::kWrite, Lane::kWrite)},
      {"AmendTrial", To(&Sessions::AmendTrial, Role::kWrite, Lane::kWrite)},
      {"AbandonTrials", To(&Sessions::AbandonTrials, Role::kWrite, Lane::kWrite)},
      {"ListTrials", To(&Sessions::ListTrials, Role::kRead, Lane::kRead)},
      {"GetTrialHistory", To(&Sessions::GetTrialHistory, Role::kRead, Lane::kRead)},
      {"GetPosterior", To(&Sessions::GetPosterior, Role::kRead, Lane::kModel)},
      {"GetBest", To(&Sessions::GetBest, Role::kRead, Lane::kModel)},
      {"GetDiagnostics", To(&Sessions::GetDiagnostics, Role::kRead, Lane::kModel)},
      {"GetStatistics", To(&Sessions::GetStatistics, Role::kRead, Lane::kModel)},
      {"GetSensitivity", To(&Sessions::GetSensitivity, Role::kRead, Lane::kModel)},
      {"Calibrate", To(&Sessions::Calibrate, Role::kRead, Lane::kModel)},
      {"ExportSession", To(&Sessions::ExportSession, Role::kRead, Lane::kRead)},
      {"ImportSession", To(&Sessions::ImportSession, Role::kWrite, Lane::kWrite)},
      {"BackupStore", To(&Sessions::BackupStore, Role::kAdmin, Lane::kRead)},
  };
  return routes.at(method.name());
}

absl::StatusOr<std::unique_ptr<Message>> Decode(const Service::Method& method, Service::Reader read,
                                                Admission::Ticket& ticket) {
  SONDE_ASSIGN_OR_RETURN(const std::string_view bytes, read(ticket));
  if (bytes.size() > limits::kMessageBytes) return MessageTooLarge("request");
  const google::protobuf::Descriptor& type = *method.input_type();
  SONDE_RETURN_IF_ERROR(ticket.Reserve(bytes.size() + DecodedBytes(type, bytes)));
  std::unique_ptr<Message> request(google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
  if (!request->ParseFromArray(bytes.data(), bytes.size())) {
    return Error(absl::StatusCode::kInvalidArgument, "MALFORMED_REQUEST",
                 "the request is not a " + type.full_name() + " with its text in UTF-8");
  }
  return request;
}

std::string SessionIdOf(const Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("session_id");
  return field == nullptr ? "" : request.GetReflection()->GetString(request, field).substr(0, limits::kNameBytes);
}

// Asking a transport costs a system call, while numerical code asks from tight loops on many threads.
class Lookout {
 public:
  explicit Lookout(const Caller& caller) : caller_(caller) {}

  bool CallerIsGone() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && !gone_ && Clock::now() >= next_look_) {
      gone_ = caller_.gone();
      next_look_ = Clock::now() + std::chrono::milliseconds(5);
    }
    return gone_;
  }

 private:
  const Caller& caller_;
  std::mutex mutex_;
  Clock::time_point next_look_;
  std::atomic<bool> gone_ = false;
};

LogLevel LevelOf(const absl::Status& status, double seconds) {
  if (absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnknown(status)) return LogLevel::kError;
  if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) return LogLevel::kWarning;
  return status.ok() && seconds < kSlowCallSeconds ? LogLevel::kDebug : LogLevel::kInfo;
}

double ResidentBytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

}  // namespace

// What a call's line in the log needs, as far as the call got.
struct Service::Record {
  std::string author;
  std::string session_id;
};

const google::protobuf::ServiceDescriptor& Service::descriptor() {
  return *google::protobuf::DescriptorPool::generated_pool()->FindServiceByName("sonde.v1.ExperimentDesignService");
}

Service::Service(Sessions& sessions, ThreadPool& pool, Access access, const AdmissionOptions& admission)
    : sessions_(sessions), pool_(pool), access_(std::make_shared<Access>(std::move(access))), admission_(admission) {}

Service::Outcome Service::Handle(const Method& method, const Caller& caller, Reader read) {
  const Clock::time_point start = Clock::now();
  Record record;
  Outcome reply;
  try {
    reply = Run(method, caller, read, record);
  } catch (const std::bad_alloc&) {
    reply = Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY", "the server has too little memory for this");
  } catch (const std::exception& error) {
    reply = absl::InternalError(error.what());
  }
  if (absl::IsCancelled(reply.status()) && out_of_patience_) reply = ShuttingDown();

  const absl::Status& status = reply.status();
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  metrics_.CountCall(method.name(), status.code(), seconds);
  Log(LevelOf(status, seconds), "call",
      {{"method", method.name()},
       {"session", record.session_id},
       {"code", absl::StatusCodeToString(status.code())},
       {"reason", ReasonOf(status)},
       {"ms", fmt::format("{:.1f}", 1000 * seconds)},
       {"author", record.author},
       {"transport", caller.transport},
       {"peer", caller.peer},
       {"error", std::string(status.message())}});
  return reply;
}

Service::Outcome Service::Run(const Method& method, const Caller& caller, Reader read, Record& record) {
  const Route& route = RouteOf(method);
  SONDE_ASSIGN_OR_RETURN(record.author, access()->Check(caller, route.role));
  Admission::Ticket ticket(admission_);
  SONDE_RETURN_IF_ERROR(ticket.Enter(route.lane));
  SONDE_ASSIGN_OR_RETURN(const std::unique_ptr<Message> request, Decode(method, read, ticket));
  record.session_id = SessionIdOf(*request);

  Lookout lookout(caller);
  const std::function<bool()> stop = [&] { return out_of_patience_ || lookout.CallerIsGone(); };
  if (route.lane == Lane::kModel) {
    // A session's readers queue apart from its suggestions, so that a dashboard cannot hold up an instrument.
    SONDE_RETURN_IF_ERROR(ticket.AwaitTurn((route.role == Role::kRead ? "read " : "write ") + record.session_id, stop));
  }
  return route.handler(sessions_, *request, {Work(&pool_, stop), record.author});
}

std::shared_ptr<const Access> Service::access() const {
  const std::lock_guard lock(access_mutex_);
  return access_;
}

void Service::SetAccess(Access access) {
  const std::lock_guard lock(access_mutex_);
  access_ = std::make_shared<Access>(std::move(access));
}

bool Service::NoteStore(const absl::Status& status) {
  if (store_answers_.exchange(status.ok()) != status.ok()) {
    Log(status.ok() ? LogLevel::kInfo : LogLevel::kError, status.ok() ? "store_back" : "store_lost",
        {{"error", std::string(status.message())}});
  }
  return ready();
}

void Service::Drain(std::chrono::milliseconds patience) {
  draining_ = true;
  if (!admission_.Drain(patience)) {
    Log(LogLevel::kWarning, "cancelling", {{"calls", std::to_string(admission_.load().calls)}});
  }
  out_of_patience_ = true;
}

std::string Service::MetricsText() const {
  const Admission::Load load = admission_.load();
  const Sessions::Usage usage = sessions_.usage();
  const auto gauge = [](const char* name, const char* help, double value) { return Metrics::Gauge{name, help, value}; };
  return metrics_.Text({
      gauge("sonde_ready", "1 while the store answers and the server is not stopping.", ready()),
      gauge("sonde_calls_in_progress", "Calls running or waiting.", load.calls),
      gauge("sonde_calls_waiting", "Calls waiting for a turn to compute.", load.waiting),
      gauge("sonde_request_bytes", "Memory held by large requests.", load.request_bytes),
      gauge("sonde_cached_sessions", "Sessions in memory.", usage.cached_sessions),
      gauge("sonde_cached_bytes", "Memory held by those sessions.", usage.cached_bytes),
      gauge("process_resident_memory_bytes", "Resident memory.", ResidentBytes()),
  });
}

}  // namespace sonde
