// Whether the model can be trusted, and whether the campaign can stop.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "analysis/analysis.h"
#include "analysis/feasibility.h"
#include "analysis/map_error.h"
#include "analysis/realisations.h"
#include "analysis/responses.h"
#include "analysis/sobol_indices.h"
#include "numeric/selection.h"
#include "space/setting_set.h"

namespace sonde {
namespace {

using Diagnostics = v1::GetDiagnosticsResponse::Diagnostics;

constexpr Index kMostPlotted = 5'000;
constexpr Index kMostPlottedInAll = 200'000;
constexpr std::size_t kMostSuspects = 20;

double RootMeanSquare(const Vector& values) { return Finite(values.stableNorm() / std::sqrt(values.size())); }

// Fills in one response's diagnostics from some of its results.
class Examination {
 public:
  Examination(const Campaign& campaign, const Vector& settings, const Prediction& left_out, Index output, Indices rows,
              Diagnostics& reply)
      : campaign_(campaign), reply_(reply), rows_(std::move(rows)) {
    const auto pick = [&](const Matrix& all) -> Vector {
      return all.size() == 0 ? Matrix::Constant(std::ssize(rows_), 1, kAbsent) : Rows(all.col(output), rows_);
    };
    record_ = {.settings = Rows(settings, rows_),
               .measured = pick(campaign.data->y),
               .error_bars = pick(campaign.data->stddev),
               .left_out = pick(left_out.mean).unaryExpr(&Finite),
               .left_out_variance = pick(left_out.variance).unaryExpr(&Finite).cwiseMax(1e-300),
               .foreseen = pick(campaign.predicted)};
    errors_ = record_.measured - record_.left_out;
    scores_ = errors_.cwiseQuotient(record_.left_out_variance.cwiseSqrt()).unaryExpr(&Finite);
  }

  bool varies() const { return record_.measured.maxCoeff() > record_.measured.minCoeff(); }

  void Summarise() {
    reply_.set_loo_error(RootMeanSquare(errors_));
    const double spread = RootMeanSquare(record_.measured.array() - record_.measured.mean());
    if (varies()) reply_.set_loo_r_squared(Finite(1 - std::pow(reply_.loo_error() / spread, 2)));
    reply_.set_coverage((scores_.array().abs() <= 1.96).count() / static_cast<double>(rows_.size()));
  }

  // The threshold grows with the number of results, so that a sound campaign of any length seldom has a suspect.
  void FindSuspects() {
    if (rows_.size() < 5) return;
    const double threshold = std::max(4.0, std::sqrt(2 * std::log(rows_.size())) + 1);
    // A flexible model can excuse one slip as a narrow peak, so no prediction may be vaguer than the others' spread.
    const Vector squares = (record_.measured.array() - record_.measured.mean()).square();
    const double count = rows_.size();
    const Vector spreads = ((squares.sum() - squares.array() * count / (count - 1)) / (count - 2)).max(0).sqrt();
    Vector scores = scores_;
    for (Index i = 0; i < scores.size(); ++i) {
      if (spreads[i] > 0 && std::abs(errors_[i]) > spreads[i] * std::abs(scores[i]))
        scores[i] = errors_[i] / spreads[i];
    }
    Indices suspects;
    for (Index i = 0; i < scores.size(); ++i) {
      if (std::abs(scores[i]) > threshold) suspects.push_back(i);
    }
    std::ranges::stable_sort(suspects, std::greater(), [&](Index i) { return std::abs(scores[i]); });
    suspects.resize(std::min(suspects.size(), kMostSuspects));
    for (const Index i : suspects) {
      auto& suspect = *reply_.add_suspects();
      suspect.set_trial_id(campaign_.trial_id(rows_[i]));
      suspect.set_value(record_.measured[i]);
      suspect.set_predicted(record_.left_out[i]);
      suspect.set_z_score(Finite(scores[i]));
    }
  }

  void Plot(Index most) {
    auto& plot = *reply_.mutable_leave_one_out();
    for (const Index i : Spaced(std::ssize(rows_), most)) {
      plot.add_trial_ids(campaign_.trial_id(rows_[i]));
      plot.add_measured(record_.measured[i]);
      plot.add_predicted(record_.left_out[i]);
      plot.add_stddev(std::sqrt(record_.left_out_variance[i]));
    }
  }

  void BoundError(double model_variance, double noise) {
    // With under three results along each axis, ripples look like noise. To a polynomial, so does all that it misses.
    const bool dense = rows_.size() >= std::pow(3, campaign_.space.dimension());
    const bool flexible = !campaign_.strategy.custom().surrogate().has_polynomial_chaos();
    bound_ = BoundMapError(record_, {model_variance, noise, dense && flexible});
    reply_.set_noise_stddev(Finite(std::sqrt(noise)));
    reply_.set_estimated_error(Finite(std::sqrt(model_variance)));
    reply_.set_error_bound(Finite(bound_.value));
  }

  // Whether replicates differ by far more than their error bars allow, which makes the model chase noise.
  bool UnderstatesErrors() const { return ProvenNoise(record_) > 25 * record_.error_bars.array().square().mean(); }

  // What stands between the response and its target, or empty. `draws` are settings. Call BoundError first.
  std::string Shortfall(double target, const Matrix& draws) const {
    const std::string name = Quote(reply_.name());
    const Space& space = campaign_.space;
    const Index needed = ResultsNeededToStop(space.dimension());
    if (std::ssize(rows_) < needed) {
      return absl::StrFormat("%s has %d of the %d results that it takes to judge its error.", name, rows_.size(),
                             needed);
    }
    const Matrix distinct = SettingSet().Others(Rows(campaign_.settings, rows_));
    // A small space may have fewer settings than that.
    if (const Index wanted = std::min(needed, SettingSet().Others(draws).rows()); distinct.rows() < wanted) {
      return absl::StrFormat("%s has %d of the %d different settings that it takes to judge its error.", name,
                             distinct.rows(), wanted);
    }
    if (!SpansInputs(space.Quantiles(distinct), space.Quantiles(draws), space.label_counts())) {
      return absl::StrCat("the results of ", name, " lie in a narrow part of the space, and say little of the rest.");
    }
    if (!varies())
      return absl::StrCat("every result of ", name, " is the same, so there is no telling what is missed.");
    if (bound_.value <= target) return "";
    return absl::StrFormat(
        "the error of %s is about %.3g and may be %.3g, against a target of %.3g.%s", name, reply_.estimated_error(),
        reply_.error_bound(), target,
        bound_.doubted_noise > target ? " Five or more replicates would show how much is only noise." : "");
  }

  // Each point of the curve is the error over the latest quarter of the predictions, or at least five.
  void TraceLearning() {
    Indices foreseen;
    for (Index i = 0; i < record_.foreseen.size(); ++i) {
      if (!std::isnan(record_.foreseen[i])) foreseen.push_back(i);
    }
    const Vector errors = Rows(record_.measured - record_.foreseen, foreseen);
    auto& curve = *reply_.mutable_learning_curve();
    for (const Index last : Spaced(errors.size(), 100)) {
      const Index window = std::min(last + 1, std::max<Index>(5, last / 4));
      curve.add_results(foreseen[last] + 1);
      curve.add_error(RootMeanSquare(errors.segment(last + 1 - window, window)));
    }
  }

 private:
  const Campaign& campaign_;
  Diagnostics& reply_;
  Indices rows_;
  Record record_;
  Vector errors_;
  Vector scores_;
  ErrorBound bound_;
};

Indices RowsWithValues(const Matrix& y, Index output) {
  Indices rows;
  for (Index i = 0; i < y.rows(); ++i) {
    if (!std::isnan(y(i, output))) rows.push_back(i);
  }
  return rows;
}

// `shortfalls` has one entry for each response with a target. `understated` names one whose error bars are too small.
void Advise(std::vector<std::string> shortfalls, const std::string& understated, v1::GetDiagnosticsResponse& reply) {
  const bool has_target = !shortfalls.empty();
  std::erase(shortfalls, "");
  reply.set_can_stop(has_target && shortfalls.empty());
  std::string advice = !has_target        ? "Give a response a target_error to be told when to stop."
                       : reply.can_stop() ? "You can stop: every target_error is met, with a margin."
                                          : "Keep going: " + shortfalls[0];
  if (shortfalls.size() > 1) absl::StrAppend(&advice, " In all, ", shortfalls.size(), " targets are not met.");
  const auto doubted = std::ranges::find_if(reply.responses(), [](const auto& r) { return r.suspects_size() > 0; });
  if (!understated.empty()) {
    absl::StrAppend(&advice, " Check the error bars of ", Quote(understated), ": its replicates differ by far more.");
  } else if (doubted != reply.responses().end()) {
    absl::StrAppend(&advice, " Check trial ", doubted->suspects(0).trial_id(),
                    ": the other results do not explain its ", Quote(doubted->name()), ".");
  }
  reply.set_advice(advice);
}

// The outputs asked for, and those with a target, since the advice covers them all.
Indices WithTargets(const Outputs& all, const Posterior& posterior, Indices outputs) {
  for (Index k = 0; k < all.size(); ++k) {
    if (posterior.known(k) && !std::isnan(all[k].target_error)) outputs.push_back(k);
  }
  std::ranges::sort(outputs);
  outputs.erase(std::unique(outputs.begin(), outputs.end()), outputs.end());
  return outputs;
}

}  // namespace

absl::StatusOr<v1::GetDiagnosticsResponse> GetDiagnostics(const Campaign& campaign,
                                                          const v1::GetDiagnosticsRequest& request) {
  SONDE_ASSIGN_OR_RETURN(const Indices asked, MeasuredOutputs(campaign, request.responses()));
  const auto posterior = campaign.Fit();
  const Indices outputs = WithTargets(campaign.outputs, *posterior, asked);
  const Space& space = campaign.space;
  Rng rng(campaign.spec.seed(), 0, "diagnostics");  // the same draws each time, so that a live view does not flicker
  const auto draws = PairedDraws::Draw(space, 512, rng);
  // Nothing will ever be measured where runs fail, so the error there could never fall.
  const Matrix open = Feasibility(campaign).Keep(space.Decode(draws.a), 16, 0.5);
  const Vector model_variance =
      posterior->Predict(space.Encode(open), campaign.work, outputs).variance.colwise().mean();
  const Matrix effects =
      EffectsOnMean(*posterior, outputs, draws.First(space.dimension() > 16 ? 64 : 256), campaign.work).total;
  const Prediction left_out = posterior->LeaveOneOut();
  const Vector settings = campaign.data->x.lazyProduct(rng.Uniform(space.dimension(), 1));

  v1::GetDiagnosticsResponse reply;
  std::vector<std::string> shortfalls;
  std::string understated;
  for (Index k = 0; k < std::ssize(outputs); ++k) {
    campaign.work.Check();
    const Output& output = campaign.outputs[outputs[k]];
    Diagnostics found;
    found.set_name(output.name);
    const Indices rows = RowsWithValues(campaign.data->y, outputs[k]);
    found.set_result_count(rows.size());
    Examination(campaign, settings, left_out, outputs[k], rows, found).FindSuspects();
    // A value so wild that the model left it out is a suspect, and says nothing about the model.
    Examination examination(campaign, settings, left_out, outputs[k], posterior->block_of(outputs[k]).rows, found);
    examination.Summarise();
    examination.Plot(std::min(kMostPlotted, kMostPlottedInAll / std::ssize(outputs)));
    examination.TraceLearning();
    if (examination.UnderstatesErrors()) understated = output.name;
    examination.BoundError(model_variance[k], posterior->noise()[outputs[k]]);
    for (Index j = 0; j < space.dimension(); ++j) {
      const double sum = effects.row(k).sum();
      (*found.mutable_importance())[space.parameter(j).name()] =
          sum > 0 ? Finite(effects(k, j) / sum) : 1.0 / space.dimension();
    }
    for (const Block::Part& part : posterior->block_of(outputs[k]).parts) {
      (*found.mutable_members())[part.name] += part.weight;
    }
    if (!std::isnan(output.target_error)) shortfalls.push_back(examination.Shortfall(output.target_error, open));
    if (std::ranges::binary_search(asked, outputs[k])) *reply.add_responses() = std::move(found);
  }
  for (Index k = 0; k < campaign.outputs.size(); ++k) {
    if (posterior->known(k) || std::isnan(campaign.outputs[k].target_error)) continue;
    shortfalls.push_back(Quote(campaign.outputs[k].name) + " has no result yet.");
  }
  Advise(std::move(shortfalls), understated, reply);
  return reply;
}

}  // namespace sonde
