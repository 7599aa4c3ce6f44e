#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "analysis/analysis.h"
#include "analysis/responses.h"
#include "base/limits.h"

namespace sonde {
namespace {

// Encoded. No model knows anything this far out, and squared distances stay finite.
constexpr double kHorizon = 1e6;
constexpr Index kPointsPerTask = 2048;

absl::Status CheckSize(const v1::Table& table, Index outputs) {
  Index points = 0;
  for (const v1::Column& column : table.columns()) {
    points = std::max<Index>({points, column.numbers_size(), column.labels_size()});
  }
  const Index most = std::min(limits::kTableRows, limits::kPredictionCells / outputs);
  if (points <= most) return absl::OkStatus();
  return Error(absl::StatusCode::kInvalidArgument, "LIMIT_EXCEEDED",
               absl::StrCat("points: ", points, " rows, but the most for ", outputs, " responses is ", most, " (",
                            limits::kTableRows, " points, and ", limits::kPredictionCells,
                            " points times responses); split the request"));
}

}  // namespace

absl::StatusOr<v1::GetPosteriorResponse> GetPosterior(const Campaign& campaign,
                                                      const v1::GetPosteriorRequest& request) {
  SONDE_ASSIGN_OR_RETURN(const Indices outputs, MeasuredOutputs(campaign, request.responses()));
  SONDE_RETURN_IF_ERROR(CheckSize(request.points(), std::ssize(outputs)));
  SONDE_ASSIGN_OR_RETURN(const Matrix settings, campaign.space.Read(request.points(), "points"));
  const auto posterior = campaign.Fit();
  const Indices limited = LimitedOutputs(campaign.outputs, *posterior);

  v1::GetPosteriorResponse reply;
  reply.set_version(campaign.version);
  for (const Index output : outputs) {
    auto& response = *reply.add_responses();
    response.set_name(campaign.outputs[output].name);
    response.set_noise_stddev(Finite(std::sqrt(posterior->noise()[output])));
    response.mutable_mean()->Resize(settings.rows(), 0);
    response.mutable_stddev()->Resize(settings.rows(), 0);
  }
  if (!limited.empty()) reply.mutable_in_spec_probability()->Resize(settings.rows(), 0);

  // Each task writes its own part of the reply, so no matrix of all predictions is ever held.
  campaign.work.ForBlocks(settings.rows(), kPointsPerTask, [&](Index start, Index count) {
    const Matrix x = campaign.space.Encode(settings.middleRows(start, count)).cwiseMax(-kHorizon).cwiseMin(kHorizon);
    const Prediction prediction = posterior->Predict(x, campaign.work, outputs);
    for (Index k = 0; k < std::ssize(outputs); ++k) {
      auto& response = *reply.mutable_responses(k);
      for (Index i = 0; i < count; ++i) {
        response.set_mean(start + i, Finite(prediction.mean(i, k)));
        response.set_stddev(start + i, std::sqrt(Finite(prediction.variance(i, k))));
      }
    }
    if (limited.empty()) return;
    const Vector log_in_spec = LogInSpec(
        campaign.outputs, limited, limited == outputs ? prediction : posterior->Predict(x, campaign.work, limited));
    for (Index i = 0; i < count; ++i) reply.set_in_spec_probability(start + i, std::exp(log_in_spec[i]));
  });
  return reply;
}

}  // namespace sonde
