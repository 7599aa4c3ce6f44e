// The best setting by the posterior mean, among those that are likely to be in specification.
#include <fmt/core.h>
#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <cmath>

#include "analysis/analysis.h"
#include "analysis/feasibility.h"
#include "analysis/responses.h"
#include "numeric/selection.h"
#include "space/setting_set.h"

namespace sonde {
namespace {

// The optimum usually lies on a limit, where anything less would advise a setting that may well break it.
constexpr double kWantedInSpec = 0.95;
constexpr double kWantedFeasible = 0.99;
// One with this share of that chance is advised, with a warning, if it is better by this share of the results' spread.
constexpr double kLeastFeasible = 0.8;
constexpr double kFarBetter = 0.5;
// Below this the likeliest setting is merely the least known, so the one predicted nearest the limits is advised.
constexpr double kHopelessInSpec = 0.05;
// How far a measured setting may lie outside the space, as when a dispenser misses.
constexpr double kMostOvershoot = 0.02;
// Of more results than this, only those nearest the predicted best compete for the best measured.
constexpr Index kMostJudged = 5'000;

// The log probability of being in specification, counted up to what is wanted if there is an objective; then that.
// Among the hopeless, the nearness of the mean to the limits takes the objective's place.
using Merit = std::pair<double, double>;

struct Contender {
  Merit merit;
  RowVector setting;
  Index row = 0;
};

class Judge {
 public:
  Judge(const Campaign& campaign, const Posterior& posterior)
      : campaign_(campaign), posterior_(posterior), limited_(LimitedOutputs(campaign.outputs, posterior, 1)) {
    infeasible_.Add(campaign.infeasible);
  }

  // The `count` best of `settings`, best first, without those known to be infeasible.
  std::vector<Contender> Best(const Matrix& settings, Index count) const {
    std::vector<Contender> all(settings.rows());
    campaign_.work.ForBlocks(settings.rows(), 1024, [&](Index start, Index length) {
      const std::vector<Merit> merits = Merits(settings.middleRows(start, length));
      for (Index i = 0; i < length; ++i) all[start + i] = {.merit = merits[i], .row = start + i};
    });
    const std::vector<bool> barred = infeasible_.Has(settings);
    std::erase_if(all, [&](const Contender& contender) { return barred[contender.row]; });
    count = std::min(count, std::ssize(all));
    std::ranges::partial_sort(all, all.begin() + count, std::greater(), &Contender::merit);
    all.resize(count);
    for (Contender& contender : all) contender.setting = settings.row(contender.row);
    return all;
  }

  bool IsFarBetter(const Merit& merit, const Merit& other) const {
    const auto output = campaign_.outputs.optimised();
    if (merit.first != other.first || !output) return merit.first > other.first + kFarBetter;
    return merit.second > other.second + kFarBetter * posterior_.scale()[*output];
  }

  void Write(const RowVector& setting, v1::GetBestResponse::Setting& reply) const {
    campaign_.space.Write(setting, *reply.mutable_point());
    const Matrix x = campaign_.space.Encode(setting);
    const Prediction prediction = posterior_.Predict(x, campaign_.work);
    for (Index k = 0; k < campaign_.outputs.size(); ++k) {
      const Output& output = campaign_.outputs[k];
      if (!posterior_.known(k) || campaign_.spec.responses(output.response).has_axis()) continue;
      (*reply.mutable_mean())[output.name] = Finite(prediction.mean(0, k));
      (*reply.mutable_stddev())[output.name] = std::sqrt(Finite(prediction.variance(0, k)));
    }
    if (LimitedOutputs(campaign_.outputs, posterior_).empty()) return;
    reply.set_in_spec_probability(std::exp(LogInSpec(campaign_.outputs, limited_, PredictLimited(x))[0]));
  }

 private:
  Prediction PredictLimited(const Matrix& x) const {
    if (limited_.empty()) return {.mean = Matrix(x.rows(), 0)};
    return posterior_.Predict(x, campaign_.work, limited_);
  }

  // How far the means of the limited outputs lie outside their limits, in spreads of their results.
  double Excess(const RowVector& means) const {
    double sum = 0;
    for (Index k = 0; k < means.size(); ++k) {
      const Output& output = campaign_.outputs[limited_[k]];
      sum += std::abs(means[k] - std::clamp(means[k], output.min, output.max)) / posterior_.scale()[limited_[k]];
    }
    return Finite(sum);
  }

  std::vector<Merit> Merits(const Matrix& settings) const {
    const Matrix x = campaign_.space.Encode(settings);
    const Prediction limited = PredictLimited(x);
    Vector in_spec = LogInSpec(campaign_.outputs, limited_, limited);
    Vector objective = Vector::Zero(x.rows());
    if (const auto output = campaign_.outputs.optimised()) {
      objective = campaign_.outputs[*output].direction * posterior_.Mean(x, campaign_.work, {*output});
      in_spec = in_spec.cwiseMin(std::log(kWantedInSpec));
    }
    std::vector<Merit> merits(x.rows());
    const double hopeless = std::log(kHopelessInSpec);
    for (Index i = 0; i < x.rows(); ++i) {
      merits[i] = in_spec[i] > hopeless ? Merit(in_spec[i], Finite(objective[i]))
                                        : Merit(hopeless, -Excess(limited.mean.row(i)));
    }
    return merits;
  }

  const Campaign& campaign_;
  const Posterior& posterior_;
  Indices limited_;
  SettingSet infeasible_;
};

// Random local search with a step that shrinks as it fails. Steps, labels and constraints rule out gradients.
Contender Refine(const Judge& judge, const Feasibility& feasibility, double chance, const Space& space, Contender best,
                 Rng& rng) {
  constexpr Index kTrials = 64;
  const Index d = space.dimension();
  double radius = 0.2;
  for (Index round = 0; round < 40 + 4 * d && radius > 1e-5; ++round) {
    Matrix x = space.Encode(best.setting).replicate(kTrials, 1);
    for (Index i = 0; i < kTrials; ++i) {
      const double length = radius * std::exp(rng.Normal());
      const double share = i % 2 == 0 ? 1 : 1.5 / d;
      for (Index j = 0; j < d; ++j) {
        const int labels = space.label_counts()[j];
        if (labels > 0 && rng.Uniform() < 0.3 / d) x(i, j) = rng.Below(labels);
        if (labels == 0 && rng.Uniform() < share) x(i, j) += length * rng.Normal();
      }
    }
    const std::vector<Contender> found = judge.Best(feasibility.Keep(space.Snap(space.Decode(x), rng), 0, chance), 1);
    if (!found.empty() && found[0].merit > best.merit) {
      best = found[0];
    } else {
      radius /= 2;
    }
  }
  return best;
}

// Among the settings with this `chance` of being feasible, or else the likeliest.
std::optional<Contender> BestAnywhere(const Judge& judge, const Feasibility& feasibility, double chance,
                                      const Space& space, const Matrix& measured, Rng& rng) {
  const std::optional<Matrix> all = space.pool().rows() > 0 ? space.pool() : space.Enumerate(20'000);
  const Matrix candidates = all ? *all
                                : Stack(space.Place(Sobol(4096, space.dimension(), rng.Bits()), rng),
                                        space.Snap(Rows(measured, Spaced(measured.rows(), 1000)), rng));
  std::vector<Contender> starts = judge.Best(feasibility.Keep(candidates, 1, chance), 6);
  if (starts.empty()) starts = judge.Best(candidates, 6);
  if (starts.empty()) return std::nullopt;
  if (all) return starts[0];
  for (Contender& start : starts) start = Refine(judge, feasibility, chance, space, start, rng);
  return *std::ranges::max_element(starts, {}, &Contender::merit);
}

// The rows at the fixed values that measured what is optimised. Old data and updates can leave some outside the space.
Indices MatchingRows(const Campaign& campaign, const Space& space, const RowVector& fixed) {
  const auto output = campaign.outputs.optimised();
  Indices rows;
  for (Index i = 0; i < campaign.settings.rows(); ++i) {
    if (output && std::isnan(campaign.data->y(i, *output))) continue;
    const RowVector setting = campaign.settings.row(i);
    if ((fixed.array().isNaN() || fixed.array() == setting.array()).all() &&
        space.Overshoot(setting) <= kMostOvershoot) {
      rows.push_back(i);
    }
  }
  return rows;
}

bool IsOffered(const Space& space, const RowVector& setting) {
  SettingSet pool;
  pool.Add(space.pool());
  return space.Objection(setting).empty() && (pool.size() == 0 || pool.Has(setting)[0]);
}

// Whether some member of the model ignores this result.
bool IsSlip(const Posterior& posterior, Index row) {
  return std::ranges::any_of(posterior.blocks(), [&](const Block& block) {
    return std::ranges::any_of(block.parts, [&](const Block::Part& part) {
      return std::ranges::any_of(part.slips, [&](Index slip) { return block.rows[slip] == row; });
    });
  });
}

absl::Status CheckGoal(const Campaign& campaign) {
  google::protobuf::RepeatedPtrField<std::string> needed;
  for (const Output& output : campaign.outputs) {
    if (output.direction != 0 || std::isfinite(output.min) || std::isfinite(output.max)) *needed.Add() = output.name;
  }
  if (!needed.empty()) return MeasuredOutputs(campaign, needed).status();
  return Error(absl::StatusCode::kFailedPrecondition, "NO_GOAL",
               "no setting is best, since no response has `limits`, or a `goal` to maximize or minimize; update the "
               "session to give one");
}

}  // namespace

absl::StatusOr<v1::GetBestResponse> GetBest(const Campaign& campaign, const v1::GetBestRequest& request) {
  SONDE_RETURN_IF_ERROR(CheckGoal(campaign));
  Violations violations;
  const RowVector fixed = campaign.space.Read(request.fixed(), true, "fixed", violations);
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_REQUEST"));
  SONDE_ASSIGN_OR_RETURN(const Space space, campaign.space.Fix(fixed));
  const auto posterior = campaign.Fit();
  const Judge judge(campaign, *posterior);

  v1::GetBestResponse reply;
  const Indices rows = MatchingRows(campaign, space, fixed);
  const Matrix measured = Rows(campaign.settings, rows);
  Rng rng = campaign.Stream("best");
  const Feasibility feasibility(campaign);
  auto predicted = BestAnywhere(judge, feasibility, kWantedFeasible, space, measured, rng);
  if (!predicted) {
    return Error(absl::StatusCode::kFailedPrecondition, "ALL_INFEASIBLE",
                 "every setting that could be best is infeasible");
  }

  const Matrix distances = space.SquaredDistances(space.Quantiles(measured), space.Quantiles(predicted->setting));
  const Indices near = Greatest(-distances, std::min(kMostJudged, measured.rows()));
  std::optional<RowVector> proven;
  for (const Contender& best : judge.Best(Rows(measured, near), 1)) {
    judge.Write(best.setting, *reply.mutable_measured());
    reply.mutable_measured()->set_trial_id(campaign.trial_id(rows[near[best.row]]));
    // Next to an infeasible region, a setting that has run may beat all that are merely likely to.
    if (best.merit > predicted->merit && IsOffered(space, best.setting)) predicted = best;
    proven = best.setting;
    if (IsSlip(*posterior, rows[near[best.row]])) {
      reply.add_warnings("check trial " + reply.measured().trial_id() +
                         ": no other result confirms it, so it may be a slip");
    }
  }
  if (feasibility.learned()) {
    const double least = kLeastFeasible * feasibility.Chances(predicted->setting)[0];
    const auto bolder = BestAnywhere(judge, feasibility, least, space, measured, rng);
    if (bolder && judge.IsFarBetter(bolder->merit, predicted->merit)) predicted = bolder;
  }
  judge.Write(predicted->setting, *reply.mutable_predicted());
  if (proven == predicted->setting) {
    reply.mutable_predicted()->set_trial_id(reply.measured().trial_id());
  } else if (const double chance = feasibility.Chances(predicted->setting)[0]; chance < 0.95) {
    reply.add_warnings(
        fmt::format("the predicted setting may be infeasible: its chance of running is {:.0f}%", 100 * chance));
  }
  return reply;
}

}  // namespace sonde
