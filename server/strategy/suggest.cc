// One call: its new settings, replicates and controls, their predictions and their run order.
#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "strategy/batch.h"
#include "strategy/call.h"
#include "strategy/opening.h"
#include "strategy/replicates.h"
#include "strategy/strategy.h"

namespace sonde {
namespace {

// Conditioning costs the cube of their number, so scores see only the latest. None is ever repeated.
constexpr Index kMostPending = 2'048;
// How many values of the shared parameters are tried for one that has room for the whole batch.
constexpr Index kSharedChoices = 16;
// A doubtful setting must promise this many times the gain of the best safe one, and this share of the results' spread.
constexpr double kDaringOdds = 5;
constexpr double kDaringGain = 0.03;

Suggestion Unscored(RowVector setting, v1::Explanation::Source source) {
  Suggestion suggestion{std::move(setting)};
  suggestion.explanation.set_source(source);
  return suggestion;
}

// Chooses new settings, by the opening design or by the scores.
class Chooser {
 public:
  // Without a posterior the campaign is still opening.
  Chooser(const Campaign& campaign, const Posterior* posterior, const CallOptions& call)
      : campaign_(campaign), posterior_(posterior), call_(call), feasibility_(campaign) {}

  // Settings within `space`, which has the call's fixed values.
  std::vector<Suggestion> Choose(const Space& space) const {
    Untried untried = Untried(campaign_, WholeControls()).Within(space);
    if (!call_.shared.empty() && call_.fresh > 1) untried = SharedPart(untried);
    std::vector<Suggestion> batch = Choose(untried, call_.fresh, feasibility_);
    if (!feasibility_.learned() || batch.empty()) return batch;
    if (posterior_ != nullptr) Dare(untried, batch);
    for (Suggestion& each : batch) each.explanation.set_feasible_probability(feasibility_.Chances(each.setting)[0]);
    return batch;
  }

 private:
  Matrix WholeControls() const {
    Indices rows;
    for (Index i = 0; i < call_.controls.rows(); ++i) {
      if (!call_.controls.row(i).hasNaN()) rows.push_back(i);
    }
    return Rows(call_.controls, rows);
  }

  // Caution alone would never learn that it was wrong, as about the far side of a failing band. So the last pick gives
  // way to a doubtful one whenever the trials have doubled, and whenever that promises far more.
  void Dare(const Untried& untried, std::vector<Suggestion>& batch) const {
    const std::size_t trials = campaign_.settings.rows() + campaign_.infeasible.rows() + campaign_.pending.rows();
    const bool due = std::bit_width(trials + batch.size()) > std::bit_width(trials);
    const std::optional<Index> optimised = campaign_.outputs.optimised();
    const bool improves = optimised && campaign_.strategy.custom().exploit().has_expected_improvement();
    if (!due && !improves) return;
    for (Suggestion& daring : Choose(untried, 1, feasibility_.Daring(due))) {
      if (feasibility_.Keep(daring.setting, 0).rows() > 0) continue;  // not doubtful
      if (std::ranges::count(batch, daring.setting, &Suggestion::setting) > 0) continue;
      // Scores are logarithms of gains.
      const bool promising = improves && daring.explanation.exploit_score() >
                                             std::max(batch[0].explanation.exploit_score() + std::log(kDaringOdds),
                                                      std::log(kDaringGain * posterior_->scale()[*optimised]));
      if (due || promising) batch.back() = std::move(daring);
    }
  }

  std::vector<Suggestion> Choose(const Untried& untried, Index count, const Feasibility& feasibility) const {
    if (posterior_ != nullptr) {
      Matrix pending = Stack(campaign_.pending, WholeControls());
      pending = pending.bottomRows(std::min(pending.rows(), kMostPending)).eval();
      const Index trials = call_.fresh + call_.replicates + call_.controls.rows();
      return ChooseBatch({campaign_, *posterior_, feasibility, std::move(pending)}, untried, count, trials);
    }
    const Matrix settings = OpeningSettings(campaign_, untried, feasibility, count);
    std::vector<Suggestion> batch;
    for (const auto& setting : settings.rowwise()) batch.push_back(Unscored(setting, v1::Explanation::OPENING));
    return batch;
  }

  // The shared parameters take the values of the first pick that leaves room for the batch, or else the most room.
  Untried SharedPart(const Untried& untried) const {
    Rng rng = campaign_.Stream("shared");
    Untried roomiest = untried;
    Index most = 0;
    for (const Suggestion& leader : Choose(untried, kSharedChoices, feasibility_)) {
      const absl::StatusOr<Space> space = campaign_.space.Fix(call_.CommonWith(leader.setting));
      if (!space.ok()) continue;
      const Untried part = untried.Within(*space);
      const Index room = part.Draw(call_.fresh, rng).rows();
      if (room > most) roomiest = part;
      most = std::max(most, room);
      if (most == call_.fresh) break;
    }
    return roomiest;
  }

  const Campaign& campaign_;
  const Posterior* posterior_;
  const CallOptions& call_;
  Feasibility feasibility_;
};

Matrix SettingsOf(const std::vector<Suggestion>& batch, const Space& space) {
  Matrix settings(std::ssize(batch), space.dimension());
  for (Index i = 0; i < settings.rows(); ++i) settings.row(i) = batch[i].setting;
  return settings;
}

absl::Status AddControls(const Space& space, const CallOptions& call, std::vector<Suggestion>& batch) {
  const RowVector common = batch.empty() ? call.fixed : call.CommonWith(batch[0].setting);
  Violations violations;
  for (Index i = 0; i < call.controls.rows(); ++i) {
    const RowVector setting = call.controls.row(i).array().isNaN().select(common, call.controls.row(i));
    if (setting.hasNaN()) continue;
    // The user has not seen the shared values, so cannot have meant a control that breaks a constraint with them.
    RowVector unshared = setting;
    for (const Index j : call.shared) unshared[j] = call.controls(i, j);
    if (unshared.hasNaN() && space.pool().rows() == 0 && !space.Fix(setting).ok() && space.Fix(unshared).ok()) {
      violations.Add(absl::StrCat("controls[", i, "]"),
                     "breaks a constraint at the batch's shared values; give those parameters in `fixed`");
    }
    batch.push_back(Unscored(setting, v1::Explanation::CONTROL));
  }
  return violations.ToStatus("INVALID_REQUEST");
}

void AddPredictions(const Campaign& campaign, const Posterior& posterior, std::vector<Suggestion>& batch) {
  if (batch.empty()) return;
  const Prediction prediction =
      posterior.Predict(campaign.space.Encode(SettingsOf(batch, campaign.space)), campaign.work);
  for (Index i = 0; i < std::ssize(batch); ++i) {
    for (Index k = 0; k < posterior.outputs(); ++k) {
      batch[i].explanation.add_mean(prediction.mean(i, k));
      batch[i].explanation.add_stddev(std::sqrt(prediction.variance(i, k)));
      if (!posterior.known(k)) batch[i].explanation.add_unknown(k);
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Suggestion>> Suggest(const Campaign& campaign, const v1::SuggestNextRequest& request,
                                                Index count) {
  SONDE_ASSIGN_OR_RETURN(const CallOptions call, CallOptions::Read(request, campaign.space, count));
  SONDE_ASSIGN_OR_RETURN(const Space space, call.fixed.array().isNaN().all() ? absl::StatusOr<Space>(campaign.space)
                                                                             : campaign.space.Fix(call.fixed));
  std::vector<Suggestion> batch;
  if (count == 0) return batch;
  const Index results = campaign.settings.rows();
  const auto posterior = results >= campaign.strategy.opening().size() ? campaign.Fit() : nullptr;
  if (call.fresh > 0) batch = Chooser(campaign, posterior.get(), call).Choose(space);

  Matrix originals = SettingsOf(batch, space);
  SONDE_RETURN_IF_ERROR(AddControls(campaign.space, call, batch));
  if (originals.rows() == 0) originals = SettingsOf(batch, space);
  if (originals.rows() == 0 && call.replicates > 0 && results > 0) {
    originals = WorthRepeating(campaign, *campaign.Fit(), call);
  }
  if (originals.rows() == 0 && call.fresh == 0) {
    return Error(absl::StatusCode::kFailedPrecondition, "NOTHING_TO_REPLICATE",
                 "replicates: no measured setting can be run again; raise `count` above `replicates`, so that the "
                 "batch has a new setting to repeat");
  }
  for (Index i = 0; i < call.replicates && originals.rows() > 0; ++i) {
    batch.push_back(Unscored(originals.row(i % originals.rows()), v1::Explanation::REPLICATE));
  }
  if (posterior) AddPredictions(campaign, *posterior, batch);

  // A random order keeps drift in the laboratory from passing for an effect.
  std::vector<Suggestion> ordered;
  for (const Index i : campaign.Stream("run order").Choose(std::ssize(batch), std::ssize(batch))) {
    ordered.push_back(std::move(batch[i]));
  }
  return ordered;
}

}  // namespace sonde
