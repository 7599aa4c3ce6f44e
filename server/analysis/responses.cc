#include "analysis/responses.h"

#include <algorithm>
#include <cmath>

#include "numeric/normal.h"

namespace sonde {
namespace {

// Whether these rows of `x` hold that many different points.
bool HasSettings(const Matrix& x, const Indices& rows, Index count) {
  Indices found;
  for (const Index row : rows) {
    if (std::ranges::none_of(found, [&](Index other) { return x.row(other) == x.row(row); })) found.push_back(row);
    if (std::ssize(found) >= count) return true;
  }
  // Replicates of a space's only two settings are all that there is to know.
  return found.size() > 1 && std::ssize(rows) >= 2 * count;
}

}  // namespace

absl::StatusOr<Indices> MeasuredOutputs(const Campaign& campaign,
                                        const google::protobuf::RepeatedPtrField<std::string>& names) {
  SONDE_ASSIGN_OR_RETURN(Indices outputs, campaign.outputs.Select(names));
  const Matrix& y = campaign.data->y;
  const auto unmeasured = [&](Index output) { return y.rows() == 0 || y.col(output).array().isNaN().all(); };
  std::erase_if(outputs, unmeasured);
  for (const std::string& name : names) {
    const auto [first, count] = campaign.outputs.Find(name).value_or(Outputs::Range{});
    const auto found = std::ranges::lower_bound(outputs, first);
    if (found != outputs.end() && *found < first + count) continue;
    return Error(absl::StatusCode::kFailedPrecondition, "NO_RESULTS",
                 "responses: " + Quote(name) + " has no result yet; report one first");
  }
  if (!outputs.empty()) return outputs;
  return Error(absl::StatusCode::kFailedPrecondition, "NO_RESULTS", "the session has no result yet; report one first");
}

Indices LimitedOutputs(const Outputs& outputs, const Posterior& posterior, Index least_settings) {
  Indices limited;
  for (Index k = 0; k < outputs.size(); ++k) {
    if (std::isinf(outputs[k].min) && std::isinf(outputs[k].max)) continue;
    if (!posterior.known(k) || !HasSettings(posterior.data().x, posterior.block_of(k).rows, least_settings)) return {};
    limited.push_back(k);
  }
  return limited;
}

Vector LogInSpec(const Outputs& outputs, const Indices& limited, const Prediction& prediction) {
  constexpr double kFar = 1e100;  // standard deviations; its square is finite
  Vector sum = Vector::Zero(prediction.mean.rows());
  for (Index k = 0; k < std::ssize(limited); ++k) {
    const Output& output = outputs[limited[k]];
    for (Index i = 0; i < sum.size(); ++i) {
      const double mean = Finite(prediction.mean(i, k));
      const double stddev = std::sqrt(std::max(Finite(prediction.variance(i, k)), 1e-300));
      sum[i] += LogNormalBetween(std::clamp((output.min - mean) / stddev, -kFar, kFar),
                                 std::clamp((output.max - mean) / stddev, -kFar, kFar));
    }
  }
  return sum.cwiseMax(-kFar * kFar);
}

double Finite(double value) {
  constexpr double kMost = std::numeric_limits<double>::max();
  return std::isnan(value) ? 0 : std::clamp(value, -kMost, kMost);
}

}  // namespace sonde
