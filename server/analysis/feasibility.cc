#include "analysis/feasibility.h"

#include <algorithm>

#include "numeric/selection.h"

namespace sonde {
namespace {

constexpr Index kRowsOfEachKind = 400;

}  // namespace

Feasibility::Feasibility(const Campaign& campaign) : campaign_(campaign) {
  if (campaign.infeasible.rows() == 0 || campaign.settings.rows() == 0) return;
  // Results come last, so that a new one extends the model and does not retune it.
  const Matrix failed = Rows(campaign.infeasible, Thinned(campaign.infeasible.rows(), kRowsOfEachKind));
  const Matrix ran = Rows(campaign.settings, Thinned(campaign.settings.rows(), kRowsOfEachKind));
  auto data = std::make_shared<Data>();
  data->x = campaign.space.Encode(Stack(failed, ran));
  data->y = Matrix::Ones(data->x.rows(), 1);
  data->y.topRows(failed.rows()).setConstant(-1);
  v1::Surrogate::GaussianProcess options;
  options.add_kernels(v1::Surrogate::GaussianProcess::MATERN_3_2);
  options.set_noise_variance(0.01);  // fitted noise would explain the first failures away
  model_ = FitProcess(campaign, "feasibility", options, std::move(data));
}

Matrix Feasibility::Keep(const Matrix& settings, Index least) const {
  if (!learned() || settings.rows() <= least) return settings;
  const Prediction label = model_->Predict(campaign_.space.Encode(settings), campaign_.work);
  const Vector margin = label.mean.array() / (label.variance.array() + model_->noise()[0]).sqrt();
  // Scores are drawn to the unmeasured edge of what is allowed, so each failure moves that edge to the safe side,
  // toward one standard deviation. A single one bars only its neighbourhood.
  const double safe = 1 - 1.0 / campaign_.infeasible.rows();
  Indices kept = Greatest(margin, std::max(least, (margin.array() >= safe).count()));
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
