// The posterior of the parameters given the observations, with the surrogate in the simulator's place.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "analysis/analysis.h"
#include "analysis/realisations.h"
#include "analysis/responses.h"
#include "analysis/tempering.h"
#include "numeric/linalg.h"
#include "numeric/selection.h"

namespace sonde {
namespace {

constexpr Index kDefaultSamples = 2'000;
constexpr Index kMostSamples = 100'000;
constexpr double kEnoughSamples = 200;

// The observations that the surrogate can predict, with independent normal errors.
class Observations {
 public:
  Observations(const Campaign& campaign, const Posterior& posterior, bool with_surrogate_variance)
      : campaign_(campaign), posterior_(posterior), with_surrogate_variance_(with_surrogate_variance) {
    for (Index k = 0; k < campaign.outputs.size(); ++k) {
      if (!std::isnan(campaign.outputs[k].observed)) (posterior.known(k) ? outputs_ : unmodelled_).push_back(k);
    }
  }

  const Indices& outputs() const { return outputs_; }
  const Indices& unmodelled() const { return unmodelled_; }

  // For each setting, sums over the observations.
  struct Comparison {
    Vector misfit;        // squared errors over their variances
    Vector log_variance;  // ln(2π variance)
    Vector doubt;         // the surrogate's share of the variance
  };

  Comparison Compare(const Matrix& settings, bool with_surrogate_variance) const {
    const Vector zeros = Vector::Zero(settings.rows());
    Comparison sums{zeros, zeros, zeros};
    campaign_.work.ForBlocks(settings.rows(), 256, [&](Index start, Index count) {
      const Matrix x = campaign_.space.Encode(settings.middleRows(start, count));
      const Prediction prediction = with_surrogate_variance
                                        ? posterior_.Predict(x, campaign_.work, outputs_)
                                        : Prediction{posterior_.Mean(x, campaign_.work, outputs_), {}};
      // Each variance is the observation's over a share, and a product of a few shares needs only one logarithm.
      Eigen::ArrayXd share = Eigen::ArrayXd::Ones(count);
      Eigen::ArrayXd product = share;
      for (Index k = 0; k < std::ssize(outputs_); ++k) {
        const Output& output = campaign_.outputs[outputs_[k]];
        const double own = output.observed_variance;
        if (with_surrogate_variance) {
          share = (own / (prediction.variance.col(k).array() + (own + posterior_.noise()[outputs_[k]]))).max(1e-36);
        }
        sums.misfit.segment(start, count).array() +=
            (prediction.mean.col(k).array() - output.observed).square() * share * (1 / own);
        sums.doubt.segment(start, count).array() += 1 - share;
        sums.log_variance.segment(start, count).array() += std::log(2 * std::numbers::pi * own);
        product *= share;
        if (k % 8 != 7 && k + 1 < std::ssize(outputs_)) continue;
        sums.log_variance.segment(start, count).array() -= product.log();
        product.setOnes();
      }
    });
    return sums;
  }

  Vector operator()(const Matrix& settings) const {
    const Comparison sums = Compare(settings, with_surrogate_variance_);
    return (sums.misfit + sums.log_variance).unaryExpr([](double sum) { return sum < 1e200 ? -0.5 * sum : -1e200; });
  }

 private:
  const Campaign& campaign_;
  const Posterior& posterior_;
  bool with_surrogate_variance_;
  Indices outputs_;
  Indices unmodelled_;
};

// Columns scaled to length 1, or left at 0. Absent values count as 0.
Matrix UnitColumns(Matrix columns) {
  for (Index j = 0; j < columns.cols(); ++j) {
    columns.col(j) = columns.col(j).unaryExpr(&Finite);
    columns.col(j) /= std::max(columns.col(j).cwiseAbs().maxCoeff(), 1e-300);
    columns.col(j) /= std::max(columns.col(j).norm(), 1.0);
  }
  return columns;
}

// How many outputs the surrogate gets wrong together, judging by its leave-one-out errors. Neighbouring values of a
// time series do, so errors that are small for each can still add up to move the posterior.
double OutputsThatErrTogether(const Posterior& posterior, const Indices& outputs) {
  const Indices rows = Spaced(posterior.data().y.rows(), 500);
  const Matrix errors = Rows(posterior.data().y, rows) - Rows(posterior.LeaveOneOut().mean, rows);
  const double count = outputs.size();
  const double by_chance = (count - 1) / rows.size();
  return std::max(1.0,
                  Gram(UnitColumns(Rows(errors.transpose(), outputs).transpose())).squaredNorm() / count - by_chance);
}

// The 99.9% quantile of the chi-squared distribution (Wilson and Hilferty).
double GreatestPlausibleMisfit(double count) {
  const double spread = 2 / (9 * count);
  return count * std::pow(1 - spread + 3.09 * std::sqrt(spread), 3);
}

void JudgeReliability(const Campaign& campaign, const Posterior& posterior, const Observations& observations,
                      const Tempered& tempered, v1::CalibrateResponse& reply) {
  const double count = observations.outputs().size();
  const auto sums = observations.Compare(tempered.settings.topRows(500), true);
  const double doubt = std::min(sums.doubt.mean() / count, 1 - 1e-12);
  const double blur = std::sqrt(doubt / (1 - doubt) * OutputsThatErrTogether(posterior, observations.outputs()));
  const double effective = tempered.settings.rows() / tempered.inflation;
  std::vector<std::string> faults;
  if (!observations.unmodelled().empty()) {
    faults.push_back(absl::StrFormat("Observations without any result are left out (%d, such as %s): report them.",
                                     observations.unmodelled().size(),
                                     Quote(campaign.outputs[observations.unmodelled()[0]].name)));
  }
  if (!(blur <= 1)) {
    faults.push_back(absl::StrFormat(
        "Near the posterior, the surrogate's error weighs %.3g times as much as the observations': run more trials, "
        "unless the simulator itself is that noisy.",
        blur));
  }
  if (!(sums.misfit.minCoeff() <= GreatestPlausibleMisfit(count))) {
    faults.push_back(absl::StrFormat(
        "No setting explains the observations (the best has chi-squared %.3g for %d values): check their errors, "
        "the bounds and the model.",
        Finite(sums.misfit.minCoeff()), observations.outputs().size()));
  }
  if (effective < kEnoughSamples) {
    faults.push_back(absl::StrFormat(
        "The sampler mixed badly, for %.0f effective samples: fix some parameters, or narrow their bounds.",
        effective));
  }
  reply.set_reliable(faults.empty());
  reply.set_reliability(!faults.empty() ? absl::StrJoin(faults, " ")
                                        : absl::StrFormat("The sampler mixed, the model explains the observations, and "
                                                          "the surrogate's error weighs %.2g times as much as theirs.",
                                                          blur));
}

void WriteMarginals(const Space& space, const Matrix& settings, v1::CalibrateResponse& reply) {
  Indices numeric;
  for (Index j = 0; j < space.dimension(); ++j) {
    if (space.label_counts()[j] == 0) numeric.push_back(j);
  }
  Matrix centred(settings.rows(), std::ssize(numeric));
  for (Index k = 0; k < centred.cols(); ++k) {
    const Vector sorted = Sorted(settings.col(numeric[k]));
    auto& marginal = *reply.add_marginals();
    marginal.set_parameter(space.parameter(numeric[k]).name());
    marginal.set_lower(Quantile(sorted, 0.025));
    marginal.set_median(Quantile(sorted, 0.5));
    marginal.set_upper(Quantile(sorted, 0.975));
    marginal.set_mean(Finite(marginal.median() + (sorted.array() - marginal.median()).mean()));
    centred.col(k) = settings.col(numeric[k]).array() - marginal.mean();
    marginal.set_stddev(Finite(centred.col(k).stableNorm() / std::sqrt(centred.rows())));
  }
  Matrix correlations = Gram(UnitColumns(centred)).cwiseMax(-1).cwiseMin(1);
  correlations.diagonal().setOnes();
  for (Index k = 0; k < centred.cols(); ++k) {
    for (const double correlation : correlations.col(k)) reply.mutable_marginals(k)->add_correlations(correlation);
  }
}

}  // namespace

absl::StatusOr<v1::CalibrateResponse> Calibrate(const Campaign& campaign, const v1::CalibrateRequest& request) {
  const Index count = request.has_sample_count() ? request.sample_count() : kDefaultSamples;
  if (count > kMostSamples) {
    return Error(absl::StatusCode::kInvalidArgument, "LIMIT_EXCEEDED",
                 absl::StrCat("sample_count: is ", count, ", but the most is ", kMostSamples));
  }
  if (!campaign.outputs.has_observations()) {
    return Error(absl::StatusCode::kFailedPrecondition, "NO_OBSERVATIONS",
                 "there is nothing to calibrate against; update the session so that a response has `observed`");
  }
  SONDE_RETURN_IF_ERROR(MeasuredOutputs(campaign).status());
  const auto posterior = campaign.Fit();
  const Observations observations(campaign, *posterior, !request.ignore_surrogate_variance());
  if (observations.outputs().empty()) {
    return Error(absl::StatusCode::kFailedPrecondition, "NO_RESULTS",
                 "no observed response has a result yet; report one first");
  }
  Rng rng = campaign.Stream("calibration");
  const Effort effort{
      .explorers = 8'000, .particles = 2'000, .samples = std::max(count, kDefaultSamples), .sweeps = 40, .stages = 100};
  const Tempered tempered = Temper(campaign, observations, effort, rng);

  v1::CalibrateResponse reply;
  campaign.space.Write(Matrix(tempered.settings.topRows(count)), *reply.mutable_samples());
  WriteMarginals(campaign.space, tempered.settings, reply);
  reply.set_log_evidence(tempered.log_evidence);
  reply.set_kl_divergence(std::max(tempered.log_likelihood.mean() - tempered.log_evidence, 0.0));
  reply.set_effective_samples(count / (1 + (tempered.inflation - 1) * count / effort.samples));
  JudgeReliability(campaign, *posterior, observations, tempered, reply);
  return reply;
}

Matrix DrawCalibrated(const Campaign& campaign, const Posterior& posterior, Index count, Rng& rng) {
  if (count == 0) return Matrix(0, campaign.space.dimension());
  const Effort effort{.explorers = 768, .particles = 192, .samples = count, .sweeps = 2, .stages = 24};
  return Temper(campaign, Observations(campaign, posterior, true), effort, rng).settings;
}

}  // namespace sonde
