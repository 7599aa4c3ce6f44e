#include "strategy/replicates.h"

#include "numeric/selection.h"
#include "strategy/untried.h"

namespace sonde {
namespace {

constexpr Index kRepeatCandidates = 2'048;

// The rows that have `values` wherever those are not kAbsent.
Matrix Agreeing(const Matrix& settings, const RowVector& values) {
  Indices rows;
  for (Index i = 0; i < settings.rows(); ++i) {
    if ((values.array().isNaN() || values.array() == settings.row(i).array()).all()) rows.push_back(i);
  }
  return Rows(settings, rows);
}

Matrix StillRunnable(const Campaign& campaign, const RowVector& fixed) {
  SettingSet barred;
  barred.Add(campaign.infeasible);
  Matrix measured = barred.Others(Agreeing(campaign.settings, fixed));
  if (campaign.space.pool().rows() > 0) {
    SettingSet pool;
    pool.Add(campaign.space.pool());
    barred.Add(pool.Others(measured));
    return barred.Others(measured);
  }
  // A fixed value may lie outside its bounds, so the fixed space judges.
  const Space space = campaign.space.Fix(fixed).value_or(campaign.space);
  Indices rows;
  for (Index i = measured.rows() - 1; i >= 0 && std::ssize(rows) < kRepeatCandidates; --i) {
    if (space.Objection(measured.row(i)).empty()) rows.push_back(i);
  }
  return Rows(measured, rows);
}

}  // namespace

Matrix WorthRepeating(const Campaign& campaign, const Posterior& posterior, const CallOptions& call) {
  Matrix settings = StillRunnable(campaign, call.fixed);
  if (settings.rows() == 0) return settings;
  settings = Rows(settings, Thinned(settings.rows(), kRepeatCandidates));
  const Prediction prediction = posterior.Predict(campaign.space.Encode(settings), campaign.work);
  Vector worth = prediction.variance * posterior.scale().cwiseAbs2().cwiseInverse();
  if (const auto k = campaign.outputs.optimised()) worth = prediction.mean.col(*k) * campaign.outputs[*k].direction;
  settings = Rows(settings, Greatest(worth, worth.size()));
  return Agreeing(settings, call.CommonWith(settings.row(0)));
}

}  // namespace sonde
