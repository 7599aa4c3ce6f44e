// Sobol indices of the surrogate's mean, with intervals from functions drawn around it.
#include <algorithm>
#include <bit>
#include <map>

#include "analysis/analysis.h"
#include "analysis/realisations.h"
#include "analysis/responses.h"
#include "analysis/sobol_indices.h"

namespace sonde {
namespace {

// Variances that add over outputs. Row 0 is the mean's on many points; the rest follow Realisations::Values::Of.
struct Decomposition {
  void Add(const Decomposition& other) {
    if (variance.size() == 0) {
      *this = other;
      return;
    }
    variance += other.variance;
    first_order += other.first_order;
    total += other.total;
  }

  // With each variance scaled to 1, unless it is 0.
  Decomposition Shares() const {
    const Vector inverse = variance.unaryExpr([](double value) { return value > 0 ? 1 / value : 0; });
    return {inverse.cwiseProduct(variance), inverse.asDiagonal() * first_order, inverse.asDiagonal() * total};
  }

  Vector variance;
  Matrix first_order;
  Matrix total;
};

std::vector<Decomposition> Decompose(const Campaign& campaign, const Posterior& posterior, const Indices& group,
                                     const PairedDraws& draws, Rng& rng) {
  const Index d = campaign.space.dimension();
  const PairedDraws few = draws.First(std::clamp<Index>(draws.a.rows() / 16, 256, 1024));
  const Realisations functions(campaign, posterior, group, rng);
  const Realisations::Values at_a = functions.At(few.a);
  const Realisations::Values at_b = functions.At(few.b);
  std::vector<Effects> rough;
  rough.reserve(group.size());
  for (Index k = 0; k < std::ssize(group); ++k) rough.emplace_back(at_a.Of(k), at_b.Of(k), d);
  for (Index j = 0; j < d; ++j) {
    const Realisations::Values crossed = functions.At(few.Crossed(j));
    campaign.work.ForEach(std::ssize(group),
                          [&](Index k) { rough[k].Measure(j, at_a.Of(k), at_b.Of(k), crossed.Of(k)); });
  }

  const Effects precise = EffectsOnMean(posterior, group, draws, campaign.work);
  std::vector<Decomposition> parts;
  parts.reserve(group.size());
  for (Index k = 0; k < std::ssize(group); ++k) {
    if (precise.variance[k] == 0) rough[k].variance[0] = 0;
    parts.push_back({Stack(precise.variance.row(k), rough[k].variance),
                     Stack(precise.first_order.row(k), rough[k].first_order),
                     Stack(precise.total.row(k), rough[k].total)});
  }
  return parts;
}

void WriteIndices(const Space& space, const Decomposition& decomposition,
                  google::protobuf::RepeatedPtrField<v1::GetSensitivityResponse::Index>& indices) {
  const Decomposition shares = decomposition.Shares();
  const Index functions = shares.variance.size() - 1;
  for (Index j = 0; j < space.dimension(); ++j) {
    auto& index = *indices.Add();
    index.set_parameter(space.parameter(j).name());
    *index.mutable_first_order() =
        WithInterval(shares.first_order(0, j), shares.first_order.col(j).tail(functions), 0, 1);
    *index.mutable_total() = WithInterval(shares.total(0, j), shares.total.col(j).tail(functions), 0, 1);
  }
}

}  // namespace

absl::StatusOr<v1::GetSensitivityResponse> GetSensitivity(const Campaign& campaign,
                                                          const v1::GetSensitivityRequest& request) {
  const Space& space = campaign.space;
  if (const std::string why = space.Dependence(); !why.empty()) {
    return Error(absl::StatusCode::kFailedPrecondition, "DEPENDENT_INPUTS",
                 "Sobol indices need independent inputs, but " + why +
                     "; the diagnostics' `importance` still shows which parameters matter");
  }
  SONDE_ASSIGN_OR_RETURN(const Indices outputs, MeasuredOutputs(campaign, request.responses()));
  const auto posterior = campaign.Fit();
  Rng rng = campaign.Stream("sensitivity");
  const std::size_t cost = (space.dimension() + 2) * (1 + outputs.size() / 16);  // of one pair of draws
  const auto draws = PairedDraws::Draw(space, std::clamp<Index>(std::bit_floor((1U << 17) / cost), 2048, 16'384), rng);

  v1::GetSensitivityResponse reply;
  for (const Index output : outputs) reply.add_responses()->set_name(campaign.outputs[output].name);
  std::map<int, Decomposition> by_response;
  for (const Indices& group : GroupByBlock(*posterior, outputs)) {
    const std::vector<Decomposition> parts = Decompose(campaign, *posterior, group, draws, rng);
    for (Index k = 0; k < std::ssize(group); ++k) {
      auto& response = *reply.mutable_responses(std::ranges::lower_bound(outputs, group[k]) - outputs.begin());
      WriteIndices(space, parts[k], *response.mutable_indices());
      by_response[campaign.outputs[group[k]].response].Add(parts[k]);
    }
  }
  Decomposition overall;
  for (const auto& [response, decomposition] : by_response) overall.Add(decomposition.Shares());
  WriteIndices(space, overall, *reply.mutable_overall());
  return reply;
}

}  // namespace sonde
