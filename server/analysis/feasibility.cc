#include "analysis/feasibility.h"

#include <algorithm>
#include <cmath>

#include "numeric/selection.h"

namespace sonde {
namespace {

constexpr Index kRowsOfEachKind = 400;
constexpr Index kSurveyed = 256;
constexpr double kMarginPerFailure = 0.5;
constexpr double kWidestMargin = 2.5;
constexpr double kOpenShare = 0.7;  // of the settings that are likelier to run than not

}  // namespace

Feasibility::Feasibility(const Campaign& campaign) : campaign_(campaign) {
  if (campaign.infeasible.rows() == 0 || campaign.settings.rows() == 0) return;
  // Results come last, so that a new one extends the model and does not retune it.
  const Matrix failed = Rows(campaign.infeasible, Thinned(campaign.infeasible.rows(), kRowsOfEachKind));
  const Matrix ran = Rows(campaign.settings, Thinned(campaign.settings.rows(), kRowsOfEachKind));
  failed_ = campaign.space.Quantiles(failed);
  ran_ = campaign.space.Quantiles(ran);
  auto data = std::make_shared<Data>();
  data->x = campaign.space.Encode(Stack(failed, ran));
  data->y = Matrix::Ones(data->x.rows(), 1);
  data->y.topRows(failed.rows()).setConstant(-1);
  v1::Surrogate::GaussianProcess options;
  options.add_kernels(v1::Surrogate::GaussianProcess::MATERN_3_2);
  // Fitted noise would explain the first failures away, and none would shrink the lengths to the sharpest edge.
  options.set_noise_variance(0.1);
  model_ = FitProcess(campaign, "feasibility", options, std::move(data));

  // Scores are drawn to the unmeasured edge of what is allowed, so each failure moves that edge further to the safe
  // side. It stops where it would cut into the open space that most of the exploring needs.
  Rng rng = campaign.Stream("feasibility");
  const Vector margins = Margins(campaign.space.Draw(Sobol(kSurveyed, campaign.space.dimension(), rng.Bits()), rng));
  const Indices open = Greatest(margins, std::lround(kOpenShare * (margins.array() > 0).count()));
  if (open.empty()) return;
  least_margin_ = std::min({kMarginPerFailure * (campaign.infeasible.rows() - 1), kWidestMargin, margins[open.back()]});
}

Vector Feasibility::Margins(const Matrix& settings) const {
  const Prediction label = model_->Predict(campaign_.space.Encode(settings), campaign_.work);
  Vector margins = label.mean.array() / (label.variance.array() + model_->noise()[0]).sqrt();
  // Far from any trial the process returns to its mean, even deep in a failing region. The ratio of the distances to
  // the nearest failure and success does not, and it stays sharp at an edge.
  const double benefit_of_doubt = 2.0 / campaign_.infeasible.rows();
  campaign_.work.ForBlocks(settings.rows(), 256, [&](Index first, Index count) {
    const Matrix points = campaign_.space.Quantiles(settings.middleRows(first, count));
    const auto nearest = [&](const Matrix& trials) -> Eigen::ArrayXd {
      return campaign_.space.SquaredDistances(trials, points).colwise().minCoeff().array() + 1e-12;
    };
    auto part = margins.segment(first, count).array();
    part = part.min((nearest(failed_) / nearest(ran_)).log() + benefit_of_doubt);
  });
  return margins;
}

Matrix Feasibility::Keep(const Matrix& settings, Index least) const {
  if (!learned() || settings.rows() <= least) return settings;
  const Vector margins = Margins(settings);
  Indices kept = Greatest(margins, std::max(least, (margins.array() >= least_margin_).count()));
  std::ranges::sort(kept);
  return Rows(settings, kept);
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
