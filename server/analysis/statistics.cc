// The responses' distributions under the inputs', by quasi-Monte Carlo on the surrogate.
#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "analysis/analysis.h"
#include "analysis/realisations.h"
#include "analysis/responses.h"

namespace sonde {
namespace {

constexpr int kMostProbabilities = 1'000;

absl::Status ReadProbabilities(const v1::GetStatisticsRequest& request, v1::GetStatisticsResponse& reply) {
  if (request.probabilities_size() > kMostProbabilities) {
    return Error(
        absl::StatusCode::kInvalidArgument, "LIMIT_EXCEEDED",
        absl::StrCat("probabilities: ", request.probabilities_size(), " given, but the most is ", kMostProbabilities));
  }
  Violations violations;
  for (int i = 0; i < request.probabilities_size(); ++i) {
    const double probability = request.probabilities(i);
    if (probability > 0 && probability < 1) continue;
    violations.Add(absl::StrCat("probabilities[", i, "]"),
                   absl::StrCat("is ", probability, ", but must be above 0 and below 1"));
  }
  *reply.mutable_probabilities() = request.probabilities();
  if (request.probabilities().empty()) {
    for (const double probability : {0.025, 0.25, 0.5, 0.75, 0.975}) reply.add_probabilities(probability);
  }
  return violations.ToStatus("INVALID_REQUEST");
}

// For each column: its mean, its variance, then its quantiles.
Matrix Summaries(const Matrix& values, const google::protobuf::RepeatedField<double>& probabilities) {
  Matrix summaries(values.cols(), 2 + probabilities.size());
  for (Index s = 0; s < values.cols(); ++s) {
    const Vector sorted = Sorted(values.col(s));
    summaries(s, 0) = sorted.mean();
    summaries(s, 1) = (sorted.array() - summaries(s, 0)).square().mean();
    for (int i = 0; i < probabilities.size(); ++i) summaries(s, 2 + i) = Quantile(sorted, probabilities[i]);
  }
  return summaries;
}

void Describe(const Matrix& precise, const Matrix& by_function, v1::GetStatisticsResponse::Statistics& statistics) {
  *statistics.mutable_mean() = WithInterval(precise(0, 0), by_function.col(0));
  *statistics.mutable_variance() = WithInterval(precise(0, 1), by_function.col(1), 0);
  for (Index i = 2; i < precise.cols(); ++i)
    *statistics.add_quantiles() = WithInterval(precise(0, i), by_function.col(i));
}

v1::Estimate ShareInSpec(const Campaign& campaign, const Posterior& posterior, const Indices& limited, const Matrix& x,
                         Rng& rng) {
  const Matrix few = x.topRows(std::min<Index>(x.rows(), 2048));
  Matrix inside = Matrix::Ones(few.rows(), 1 + Realisations::kCount);
  for (const Index k : limited) {  // one by one, so that their errors are independent
    const Matrix values = Realisations(campaign, posterior, {k}, rng).At(few).Of(0);
    inside = (values.array() >= campaign.outputs[k].min && values.array() <= campaign.outputs[k].max).select(inside, 0);
  }
  const Vector chances =
      LogInSpec(campaign.outputs, limited, posterior.Predict(x, campaign.work, limited)).array().exp();
  Vector shares = inside.colwise().mean();
  shares[0] = chances.head(few.rows()).mean();
  return WithInterval(chances.mean(), shares, 0, 1);
}

}  // namespace

absl::StatusOr<v1::GetStatisticsResponse> GetStatistics(const Campaign& campaign,
                                                        const v1::GetStatisticsRequest& request) {
  v1::GetStatisticsResponse reply;
  SONDE_RETURN_IF_ERROR(ReadProbabilities(request, reply));
  SONDE_ASSIGN_OR_RETURN(const Indices outputs, MeasuredOutputs(campaign, request.responses()));
  const auto posterior = campaign.Fit();
  Rng rng = campaign.Stream("statistics");
  const Index points = std::clamp<Index>(std::bit_floor((1U << 22) / outputs.size()), 4096, 32'768);
  const Matrix x = DrawInputs(campaign.space, points, rng);
  const Matrix few = x.topRows(std::min(x.rows(), points / 16));

  for (const Index output : outputs) reply.add_responses()->set_name(campaign.outputs[output].name);
  for (const Indices& group : GroupByBlock(*posterior, outputs)) {
    const Matrix mean = posterior->Mean(x, campaign.work, group);
    const Realisations::Values functions = Realisations(campaign, *posterior, group, rng).At(few);
    campaign.work.ForEach(std::ssize(group), [&](Index k) {
      Describe(Summaries(mean.col(k), reply.probabilities()), Summaries(functions.Of(k), reply.probabilities()),
               *reply.mutable_responses(std::ranges::lower_bound(outputs, group[k]) - outputs.begin()));
    });
  }
  if (const Indices limited = LimitedOutputs(campaign.outputs, *posterior); !limited.empty()) {
    *reply.mutable_in_spec_probability() = ShareInSpec(campaign, *posterior, limited, x, rng);
  }
  return reply;
}

}  // namespace sonde
