#include "cli/campaign.h"

#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "base/errors.h"
#include "base/limits.h"
#include "cli/output.h"
#include "cli/sessions.h"

namespace sonde::cli {
namespace {

constexpr int kFailuresInARow = 5;

std::atomic<bool> interrupted = false;

// Trials in progress, each on its own thread.
class Slots {
 public:
  struct Finished {
    std::string trial_id;
    absl::StatusOr<v1::Result> result;
  };

  int busy() const { return static_cast<int>(threads_.size()); }

  void Start(Experiment& experiment, const v1::Trial& trial) {
    threads_.emplace(trial.trial_id(), [this, &experiment, trial] {
      Finished finished{trial.trial_id(), v1::Result()};
      try {
        finished.result = experiment.Run(trial);
      } catch (const std::exception& error) {
        finished.result = absl::UnknownError(error.what());
      }
      const std::lock_guard lock(mutex_);
      finished_.push_back(std::move(finished));
      ready_.notify_one();
    });
  }

  // Waits for at least one.
  std::vector<Finished> TakeFinished() {
    std::unique_lock lock(mutex_);
    ready_.wait(lock, [this] { return !finished_.empty(); });
    for (const Finished& finished : finished_) threads_.erase(finished.trial_id);
    return std::exchange(finished_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable ready_;
  std::vector<Finished> finished_;
  std::map<std::string, std::jthread> threads_;
};

class CampaignLoop {
 public:
  CampaignLoop(const Client& client, Experiment& experiment, const CampaignOptions& options)
      : client_(client), experiment_(experiment), options_(options) {}

  absl::StatusOr<std::string> Run() {
    SONDE_RETURN_IF_ERROR(Resume());
    while (true) {
      if (Interrupted()) trouble_.Update(absl::CancelledError("interrupted"));
      if (trouble_.ok() && !enough_) trouble_ = FillSlots();
      if (slots_.busy() == 0) break;
      for (Slots::Finished& finished : slots_.TakeFinished()) {
        trouble_.Update(finished.result.ok() ? Report(finished.trial_id, *std::move(finished.result))
                                             : finished.result.status());
      }
    }
    if (!trouble_.ok()) return trouble_;
    return ending_;
  }

 private:
  // Reports every result that is lying there, before anything runs again.
  absl::Status Resume() {
    v1::ListTrialsRequest request;
    request.set_session_id(options_.session_id);
    request.add_states(v1::Trial::PENDING);
    SONDE_ASSIGN_OR_RETURN(v1::ListTrialsResponse pending, AllTrials(client_, request));
    for (v1::Trial& trial : *pending.mutable_trials()) {
      if (trial.client_id() != options_.client_id) continue;
      trial.set_resumed(true);
      if (auto result = experiment_.Collect(trial)) {
        SONDE_RETURN_IF_ERROR(Report(trial.trial_id(), *std::move(result)));
      } else {
        waiting_.push_back(std::move(trial));
      }
    }
    return absl::OkStatus();
  }

  absl::Status FillSlots() {
    std::uint64_t free = options_.parallel - slots_.busy();
    if (options_.limit) {
      free = std::min(free, *options_.limit - std::min(*options_.limit, results_ + slots_.busy()));
      ending_ = "got the " + Count(*options_.limit, "result") + " asked for";
    }
    if (free > waiting_.size()) {
      v1::SuggestNextRequest request;
      request.set_session_id(options_.session_id);
      request.set_client_id(options_.client_id);
      request.set_count(std::min<std::uint64_t>(free - waiting_.size(), limits::kSuggestionsPerCall));
      SONDE_ASSIGN_OR_RETURN(const v1::SuggestNextResponse reply, client_.SuggestNext(request));
      waiting_.insert(waiting_.end(), reply.trials().begin(), reply.trials().end());
      ending_ = reply.shortfall_message();
    }
    for (; free > 0 && !waiting_.empty(); --free) {
      slots_.Start(experiment_, waiting_.front());
      waiting_.pop_front();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ReportResultResponse> Send(const std::string& trial_id, v1::Result result) const {
    v1::ReportResultRequest request;
    request.set_session_id(options_.session_id);
    result.set_trial_id(trial_id);
    *request.add_results() = std::move(result);
    return client_.ReportResult(request);
  }

  absl::Status Report(const std::string& trial_id, v1::Result result) {
    auto reply = Send(trial_id, std::move(result));
    // Left pending, a result that the server cannot interpret would be collected and refused for ever.
    if (absl::IsInvalidArgument(reply.status())) {
      reply = Send(trial_id, TransientFailure(std::string(reply.status().message())));
    }
    SONDE_RETURN_IF_ERROR(reply.status());
    const v1::Trial& trial = reply->trials(0);
    const bool failed = trial.state() == v1::Trial::FAILED;
    failures_in_a_row_ = failed ? failures_in_a_row_ + 1 : 0;
    results_ += failed ? 0 : 1;

    SONDE_ASSIGN_OR_RETURN(const std::string reason, options_.on_result(trial));
    if (!reason.empty()) {
      enough_ = true;
      ending_ = reason;
    }
    if (failures_in_a_row_ < kFailuresInARow) return absl::OkStatus();
    return absl::AbortedError(
        fmt::format("stopped after {} failures in a row. The last: {}", kFailuresInARow, trial.failure().reason()));
  }

  const Client& client_;
  Experiment& experiment_;
  const CampaignOptions& options_;
  std::deque<v1::Trial> waiting_;
  std::uint64_t results_ = 0;
  int failures_in_a_row_ = 0;
  bool enough_ = false;
  std::string ending_;
  absl::Status trouble_;
  Slots slots_;
};

}  // namespace

absl::StatusOr<std::string> RunCampaign(const Client& client, Experiment& experiment, const CampaignOptions& options) {
  return CampaignLoop(client, experiment, options).Run();
}

v1::Result TransientFailure(const std::string& reason) {
  v1::Result result;
  result.mutable_failure()->set_reason(reason);
  return result;
}

void CatchInterrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup asks to outlive the terminal
}

bool Interrupted() { return interrupted; }

}  // namespace sonde::cli
