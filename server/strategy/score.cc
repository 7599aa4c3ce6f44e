#include "strategy/score.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "numeric/normal.h"

namespace sonde {
namespace {

// Columns for `outputs`, centred and in units of their scales. Centring keeps distances exact under a large offset.
Matrix Standardised(Matrix values, const Indices& outputs, const Posterior& posterior) {
  for (Index k = 0; k < values.cols(); ++k) {
    const double centre = posterior.data().y(posterior.block_of(outputs[k]).rows[0], outputs[k]);
    values.col(k) = (values.col(k).array() - centre) / posterior.scale()[outputs[k]];
  }
  return values;
}

}  // namespace

Indices Step::Known() const {
  Indices known;
  for (Index k = 0; k < posterior.outputs(); ++k) {
    if (posterior.known(k)) known.push_back(k);
  }
  return known;
}

void ViewScore::Start(const Matrix& candidates) {
  view_ = std::make_unique<View>(posterior(), space().Encode(candidates), reference_, space().Encode(step().pending),
                                 work());
}

Eigen::ArrayXd ViewScore::PredictiveVariance(Index output) const {
  return view_->candidates().variance.col(output).array() + posterior().noise()[output];
}

std::unique_ptr<Score> MakeScore(const v1::Score& options, const Step& step) {
  const auto any_known = [&](auto needed) {
    return std::ranges::any_of(step.Known(), [&](Index k) { return needed(step.campaign.outputs[k]); });
  };
  switch (options.kind_case()) {
    case v1::Score::kRandom:
      return MakeRandom(step);
    case v1::Score::kSpaceFilling:
      return MakeSpaceFilling(step);
    case v1::Score::kVoronoi:
      return MakeVoronoi(step);
    case v1::Score::kIgs:
      return MakeIgs(step);
    case v1::Score::kLoocv:
      return MakeLoocv(step);
    case v1::Score::kQbc:
      return MakeQbc(step);
    case v1::Score::kVariance:
      return MakeVariance(step);
    case v1::Score::kEntropy:
      return MakeEntropy(step);
    case v1::Score::kEigf:
      return MakeEigf(step);
    case v1::Score::kMi:
      return MakeMi(step);
    case v1::Score::kDkl:
    case v1::Score::kIe:
    case v1::Score::kBme:
    case v1::Score::kDic:
    case v1::Score::kBayesRisk:
    case v1::Score::kDpp:
    case v1::Score::kApp:
      if (any_known([](const Output& y) { return !std::isnan(y.observed); })) return MakeCalibration(options, step);
      break;
    case v1::Score::kDOptimal:
    case v1::Score::kAOptimal:
    case v1::Score::kKOptimal:
      return MakeAlphabetic(options, step);
    case v1::Score::kExpectedImprovement:
      if (any_known([](const Output& y) { return y.direction != 0; })) return MakeImprovement(step);
      break;
    case v1::Score::kContour:
      if (any_known([](const Output& y) { return HasLimits(y) || !std::isnan(y.threshold); })) return MakeContour(step);
      break;
    case v1::Score::kAlc:
    case v1::Score::KIND_NOT_SET:
      break;
  }
  return MakeAlc(step);
}

Matrix ScaledMeans(const Step& step, const Matrix& settings) {
  const Indices known = step.Known();
  if (settings.rows() == 0) return Matrix(0, std::ssize(known));
  return Standardised(step.posterior.Mean(step.campaign.space.Encode(settings), step.campaign.work, known), known,
                      step.posterior);
}

Matrix ScaledRunValues(const Step& step) {
  const Indices known = step.Known();
  Matrix values = Standardised(step.posterior.data().y(Eigen::all, known), known, step.posterior);
  Indices gaps;
  for (Index i = 0; i < values.rows(); ++i) {
    if (values.row(i).hasNaN()) gaps.push_back(i);
  }
  const Matrix means = ScaledMeans(step, Rows(step.campaign.settings, gaps));
  for (Index i = 0; i < means.rows(); ++i) {
    for (Index k = 0; k < means.cols(); ++k) {
      if (std::isnan(values(gaps[i], k))) values(gaps[i], k) = means(i, k);
    }
  }
  return Stack(values, ScaledMeans(step, step.pending));
}

Vector LeaveOneOutErrors(const Posterior& posterior) {
  const Eigen::ArrayXXd errors = ScaledResiduals(posterior, posterior.data().y, posterior.LeaveOneOut().mean);
  return (errors.isNaN().select(0, errors.square()).rowwise().sum() /
          (!errors.isNaN()).cast<double>().rowwise().sum().max(1))
      .sqrt();
}

Matrix ScaledResiduals(const Posterior& posterior, const Matrix& values, const Matrix& predicted) {
  return (values - predicted) * posterior.scale().cwiseInverse().asDiagonal();
}

double LogWithinLimits(const Output& output, double mean, double variance) {
  const double stddev = std::sqrt(std::max(variance, std::numeric_limits<double>::min()));
  return LogNormalBetween((output.min - mean) / stddev, (output.max - mean) / stddev);
}

std::shared_ptr<const Posterior> FitProcess(const Campaign& campaign, const std::string& name,
                                            const v1::Surrogate::GaussianProcess& options,
                                            std::shared_ptr<const Data> data) {
  v1::Surrogate surrogate;
  *surrogate.mutable_gaussian_process() = options;
  Violations none;
  ResolveSurrogate(surrogate, campaign.space, name, none);
  return campaign.fitter.Fit(name, surrogate, campaign.space, std::move(data));
}

}  // namespace sonde
