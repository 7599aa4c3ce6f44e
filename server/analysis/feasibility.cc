#include "analysis/feasibility.h"

#include <algorithm>
#include <cmath>

#include "numeric/selection.h"
#include "space/setting_set.h"

namespace sonde {
namespace {

constexpr Index kRowsOfEachKind = 400;
constexpr Index kSurveyed = 256;
constexpr double kMarginPerFailure = 0.5;
constexpr double kWidestMargin = 2.5;
constexpr double kOpenShare = 0.7;  // of the settings that are likelier to run than not
// How far one failure speaks for its surroundings, as a root mean square over the parameters' quantiles.
constexpr double kReachOfOneFailure = 0.15;

}  // namespace

Feasibility::Feasibility(const Campaign& campaign) : campaign_(campaign) {
  if (campaign.infeasible.rows() == 0) return;
  // Results come last, so that a new one extends the model and does not retune it.
  const Matrix failed = Rows(campaign.infeasible, Thinned(campaign.infeasible.rows(), kRowsOfEachKind));
  failed_ = campaign.space.Quantiles(failed);
  // A run that gave some values and then proved infeasible is no success.
  SettingSet barred;
  barred.Add(failed);
  const Matrix ran = barred.Others(Rows(campaign.settings, Thinned(campaign.settings.rows(), kRowsOfEachKind)));
  if (ran.rows() == 0) return;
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
  const Space& space = campaign_.space;
  Vector margins(settings.rows());
  if (model_) {
    const Prediction label = model_->Predict(space.Encode(settings), campaign_.work);
    margins = label.mean.array() / (label.variance.array() + model_->noise()[0]).sqrt();
  }
  const double failures = campaign_.infeasible.rows();
  const double squared_reach = kReachOfOneFailure * kReachOfOneFailure * space.dimension();
  campaign_.work.ForBlocks(settings.rows(), 256, [&](Index first, Index count) {
    const Matrix points = space.Quantiles(settings.middleRows(first, count));
    const auto nearest = [&](const Matrix& trials) -> Eigen::ArrayXd {
      return space.SquaredDistances(trials, points).colwise().minCoeff().array() + 1e-12;
    };
    const Eigen::ArrayXd to_failure = nearest(failed_);
    auto part = margins.segment(first, count).array();
    if (!model_) {
      part = (to_failure / squared_reach).log();
      return;
    }
    // Far from any trial the process returns to its mean, even deep in a failing region. The ratio of the distances to
    // the nearest failure and success does not, and it stays sharp at an edge.
    part = part.min((to_failure / nearest(ran_)).log() + 2 / failures);
    // But a few failures must not close half the space, where nothing would ever be tried to prove them wrong.
    part = part.max((to_failure / (squared_reach * failures)).log());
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
