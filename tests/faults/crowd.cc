#include "faults/crowd.h"

#include <google/protobuf/util/message_differencer.h>

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/errors.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using google::protobuf::util::MessageDifferencer;

constexpr int kBudget = 48;

std::string SessionName(int number) { return absl::StrCat("campaign-", number); }

// The grid is hardly larger than the budget, so that rival suggestions often collide.
v1::CreateSessionRequest Creation(int number) {
  return Json(R"({"session_id": "$0", "spec": {"budget": $1, "seed": $2, "responses": [{"name": "y"}],
      "parameters": [{"name": "a", "integer": {"min": 1, "max": 8}}, {"name": "b", "integer": {"min": 1, "max": 8}}],
      "strategy": {"custom": {"surrogate": {"gaussian_process": {}}, "exploit": {"variance": {}}}}}})",
              SessionName(number), kBudget, number);
}

double Coordinate(const v1::Trial& trial, const char* name) { return trial.point().fields().at(name).number_value(); }

// Compares a stored session with the trials that clients were told are stored.
void AuditSession(const v1::ListTrialsResponse& stored, std::multimap<std::string, v1::Trial> told,
                  std::vector<std::string>& faults) {
  std::set<std::pair<double, double>> settings;
  for (const v1::Trial& trial : stored.trials()) {
    const std::size_t claims = told.count(trial.trial_id());
    if (claims != 1) faults.push_back(absl::StrCat("given to ", claims, " clients: ", trial.ShortDebugString()));
    if (claims == 1 && !MessageDifferencer::Equals(trial, told.find(trial.trial_id())->second)) {
      faults.push_back("changed: " + trial.ShortDebugString());
    }
    told.erase(trial.trial_id());
    if (trial.has_explanation() && !settings.emplace(Coordinate(trial, "a"), Coordinate(trial, "b")).second) {
      faults.push_back("suggested twice: " + trial.ShortDebugString());
    }
  }
  for (const auto& [id, trial] : told) faults.push_back("lost: " + trial.ShortDebugString());
  if (settings.size() > kBudget) faults.push_back(absl::StrCat("over budget with ", settings.size()));
}

}  // namespace

int Rounds(int quick, int thorough) {
  return absl::NullSafeStringView(std::getenv("SONDE_FAULTS")) == "long" ? thorough : quick;
}

Door::Door(const std::string& address) {
  const Client client = Ok(Client::Connect(address, {.retry_for = {}}));
  create = [client](const auto& request) { return client.CreateSession(request); };
  suggest = [client](const auto& request) { return client.SuggestNext(request); };
  report = [client](const auto& request) { return client.ReportResult(request); };
  list = [client](const auto& request) { return client.ListTrials(request); };
}

Door::Door(Sessions& sessions)
    : create([&sessions](const auto& request) { return sessions.CreateSession(request, {}); }),
      suggest([&sessions](const auto& request) { return sessions.SuggestNext(request, {}); }),
      report([&sessions](const auto& request) { return sessions.ReportResult(request, {}); }),
      list([&sessions](const auto& request) { return sessions.ListTrials(request, {}); }) {}

class Crowd::Worker {
 public:
  explicit Worker(int number) : name_(absl::StrCat("client-", number)) {}

  // Makes the next call. If it fails, the next call is the same one.
  absl::Status Step(const Door& door) {
    outcome = !joined_ ? Join(door) : held_.empty() ? Ask(door) : Tell(door);
    if (outcome.ok()) ++calls_;
    return outcome;
  }

  bool busy() const { return !outcome.ok() || !held_.empty(); }

  absl::Status outcome;
  std::map<int, std::vector<v1::Trial>> told;  // by session, as each trial was last acknowledged

 private:
  template <typename Request>
  Request Next() const {
    Request request;
    request.set_session_id(SessionName(session_));
    request.set_request_id(absl::StrCat(name_, "/", calls_));
    return request;
  }

  absl::Status Join(const Door& door) {
    SONDE_RETURN_IF_ERROR(door.create(Creation(session_)).status());
    told[session_];
    joined_ = true;
    return absl::OkStatus();
  }

  absl::Status Ask(const Door& door) {
    auto request = Next<v1::SuggestNextRequest>();
    request.set_count(2);
    request.set_client_id(name_);
    SONDE_ASSIGN_OR_RETURN(const v1::SuggestNextResponse reply, door.suggest(request));
    held_.assign(reply.trials().begin(), reply.trials().end());
    if (held_.empty()) {
      ++session_;
      joined_ = false;
    }
    return absl::OkStatus();
  }

  // With one result that has no trial, which a retry that is applied twice would double. It spends no budget.
  absl::Status Tell(const Door& door) {
    auto request = Next<v1::ReportResultRequest>();
    for (const v1::Trial& trial : held_) {
      v1::Result& result = *request.add_results();
      result.set_trial_id(trial.trial_id());
      (*result.mutable_values())["y"] = Coordinate(trial, "a") * Coordinate(trial, "b") + calls_ % 3;
    }
    v1::Result& extra = *request.add_results();
    *extra.mutable_point() = held_[0].point();
    extra.mutable_failure()->set_reason(request.request_id());
    SONDE_ASSIGN_OR_RETURN(const v1::ReportResultResponse reply, door.report(request));
    for (int i = 0; i < std::ssize(held_); ++i) {
      EXPECT_TRUE(MessageDifferencer::Equals(reply.trials(i).point(), held_[i].point()));
      EXPECT_EQ(reply.trials(i).values().at("y"), request.results(i).values().at("y"));
    }
    told[session_].insert(told[session_].end(), reply.trials().begin(), reply.trials().end());
    held_.clear();
    return absl::OkStatus();
  }

  std::string name_;
  int calls_ = 0;
  int session_ = 0;
  bool joined_ = false;
  std::vector<v1::Trial> held_;
};

Crowd::Crowd(int clients) {
  for (int i = 0; i < clients; ++i) workers_.emplace_back(i);
}

Crowd::~Crowd() = default;

absl::Status Crowd::Step(Worker& worker, const Door& door) {
  const bool again = !worker.outcome.ok();
  SONDE_RETURN_IF_ERROR(worker.Step(door));
  retried_ += again ? 1 : 0;
  ++acknowledged_;
  return absl::OkStatus();
}

void Crowd::StartUntilFailure(const Door& door) {
  for (Worker& worker : workers_) {
    threads_.emplace_back([this, &worker, door](const std::stop_token& stop) {
      while (!stop.stop_requested() && Step(worker, door).ok()) continue;
    });
  }
}

void Crowd::StartRetrying(const std::vector<Door>& doors) {
  for (Worker& worker : workers_) {
    threads_.emplace_back([this, &worker, doors, first = threads_.size()](const std::stop_token& stop) {
      for (std::size_t door = first; !stop.stop_requested(); ++door) {
        const absl::Status status = Step(worker, doors[door % doors.size()]);
        if (status.ok()) continue;
        ASSERT_TRUE(absl::IsUnavailable(status)) << status;
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    });
  }
}

void Crowd::Await(int writes) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  for (const int target = acknowledged_ + writes; acknowledged_ < target;) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the clients make no progress");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::vector<absl::Status> Crowd::Join() {
  for (std::jthread& thread : threads_) thread.join();
  threads_.clear();
  std::vector<absl::Status> outcomes;
  outcomes.reserve(workers_.size());
  for (const Worker& worker : workers_) outcomes.push_back(worker.outcome);
  return outcomes;
}

void Crowd::Stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  Join();
}

std::vector<std::string> Crowd::Audit(const Door& door) {
  std::vector<std::string> faults;
  std::map<int, std::multimap<std::string, v1::Trial>> told;
  for (Worker& worker : workers_) {
    while (worker.busy() && Step(worker, door).ok()) continue;
    if (worker.busy()) faults.push_back("cannot finish: " + worker.outcome.ToString());
    for (const auto& [session, trials] : worker.told) {
      auto& by_id = told[session];
      for (const v1::Trial& trial : trials) by_id.emplace(trial.trial_id(), trial);
    }
  }
  for (auto& [session, trials] : told) {
    const auto stored = door.list(Json(R"({"session_id": "$0"})", SessionName(session)));
    if (stored.ok()) {
      AuditSession(*stored, std::move(trials), faults);
    } else {
      faults.push_back("cannot be read: " + stored.status().ToString());
    }
  }
  return faults;
}

}  // namespace sonde::test
