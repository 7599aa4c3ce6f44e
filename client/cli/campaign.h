// The loop that `run`, `replay`, `compare` and `demo` share: ask, experiment, report.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "sonde/client.h"

namespace sonde::cli {

// Turns settings into results: a program, a table of past experiments, or a test function.
class Experiment {
 public:
  virtual ~Experiment() = default;

  // Runs a trial to its end, on a thread of its own. An experiment that fails is a result with a `failure`.
  // An error leaves the trial pending, and ends the campaign.
  virtual absl::StatusOr<v1::Result> Run(const v1::Trial& trial) = 0;

  // The result of a pending trial that finished while no campaign was there to report it.
  virtual std::optional<v1::Result> Collect(const v1::Trial& /*trial*/) { return std::nullopt; }
};

struct CampaignOptions {
  std::string session_id;
  std::string client_id;  // its pending trials are taken up first
  int parallel = 1;
  std::optional<std::uint64_t> limit;  // on results; transient failures do not count
  // Sees each trial as stored. It returns a reason to start no more trials, or nothing to go on.
  std::function<absl::StatusOr<std::string>(const v1::Trial&)> on_result;
};

// Keeps `parallel` trials going, and returns why it ended, once all that it started are reported.
// Five transient failures in a row are an error, and so is an interruption.
absl::StatusOr<std::string> RunCampaign(const Client& client, Experiment& experiment, const CampaignOptions& options);

v1::Result TransientFailure(const std::string& reason);

// From now on Ctrl-C, SIGTERM and SIGHUP only set Interrupted(), so that work can end tidily. A second one kills.
void CatchInterrupts();
bool Interrupted();

}  // namespace sonde::cli
