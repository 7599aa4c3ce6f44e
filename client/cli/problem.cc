#include "cli/problem.h"

#include <algorithm>
#include <cmath>

#include "absl/cleanup/cleanup.h"
#include "base/errors.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

double RootMeanSquareError(const v1::GetPosteriorResponse::Prediction* prediction, const std::vector<double>& truth) {
  double sum = 0;
  int count = 0;
  for (std::size_t i = 0; prediction != nullptr && i < truth.size(); ++i) {
    if (std::isnan(truth[i])) continue;
    sum += std::pow(prediction->mean(i) - truth[i], 2);
    ++count;
  }
  return count > 0 ? std::sqrt(sum / count) : NAN;
}

absl::StatusOr<std::vector<double>> TestErrors(const Client& client, const std::string& session_id,
                                               const Instance& instance) {
  v1::GetPosteriorRequest request;
  request.set_session_id(session_id);
  *request.mutable_points() = instance.test_points;
  const auto posterior = client.GetPosterior(request);
  std::vector<double> errors(instance.truth.size(), NAN);
  if (absl::IsFailedPrecondition(posterior.status())) return errors;  // every experiment so far was infeasible
  SONDE_RETURN_IF_ERROR(posterior.status());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    errors[i] =
        RootMeanSquareError(FindNamed(posterior->responses(), instance.spec.responses(i).name()), instance.truth[i]);
  }
  return errors;
}

}  // namespace

absl::StatusOr<std::vector<CurvePoint>> Learn(const Client& client, const Instance& instance,
                                              const Learning& learning) {
  v1::CreateSessionRequest creation;
  creation.set_session_id(learning.session_id);
  v1::SessionSpec& spec = *creation.mutable_spec() = instance.spec;
  *spec.mutable_strategy() = learning.strategy;
  spec.set_seed(learning.seed);
  spec.set_budget(learning.checkpoints.back());
  SONDE_ASSIGN_OR_RETURN(const v1::Session session, client.CreateSession(creation));
  const absl::Cleanup tidy = [&] {
    v1::DeleteSessionRequest deletion;
    deletion.set_session_id(session.session_id());
    deletion.set_force(true);
    if (!learning.keep_session) client.DeleteSession(deletion).IgnoreError();
  };

  std::vector<CurvePoint> curve;
  int experiments = 0;
  CampaignOptions campaign{.session_id = session.session_id()};
  campaign.on_result = [&](const v1::Trial& trial) -> absl::StatusOr<std::string> {
    if (learning.on_trial) learning.on_trial(trial);
    if (std::ranges::binary_search(learning.checkpoints, ++experiments)) {
      SONDE_ASSIGN_OR_RETURN(std::vector<double> errors, TestErrors(client, session.session_id(), instance));
      curve.push_back({experiments, std::move(errors)});
    }
    return "";
  };
  SONDE_RETURN_IF_ERROR(RunCampaign(client, *instance.experiment, campaign).status());
  return curve;
}

std::vector<int> DefaultCheckpoints(int budget) {
  int step = 1;
  for (int i = 0; budget > 12 * step; ++i) step = i % 3 == 1 ? step / 2 * 5 : step * 2;  // 1, 2, 5, 10, 20 ...
  std::vector<int> checkpoints;
  for (int count = step; count < budget; count += step) checkpoints.push_back(count);
  checkpoints.push_back(budget);
  return checkpoints;
}

}  // namespace sonde::cli
