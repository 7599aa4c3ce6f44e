#include "strategy/trade_off.h"

#include <algorithm>
#include <cmath>

#include "strategy/nearest.h"
#include "strategy/untried.h"

namespace sonde {
namespace {

Vector ScaledByRank(const Vector& values) {
  const Index count = values.size();
  const Indices order = Greatest(values, count);
  Vector ranks(count);
  for (Index first = 0, last = 0; first < count; first = ++last) {
    while (last + 1 < count && values[order[last + 1]] == values[order[first]]) ++last;
    for (Index i = first; i <= last; ++i) ranks[order[i]] = 1 - 0.5 * (first + last) / (count - 1);
  }
  return ranks;
}

Vector ScaledByRange(const Vector& values) {
  const auto finite = values.array().isFinite();
  const double least = finite.select(values, kInfinity).minCoeff();
  const double most = finite.select(values, -kInfinity).maxCoeff();
  if (least >= most) return ScaledByRank(values);
  return ((values.array() - least) / (most - least)).max(0).min(1);
}

double EpsilonWeight(const Campaign& campaign, double epsilon, Index count) {
  SettingSet measured;  // a pending trial with some values is a result too
  measured.Add(campaign.settings);
  const double spent = campaign.settings.rows() + measured.Others(campaign.pending).rows() +
                       campaign.infeasible.rows() + campaign.blank.rows();
  const double steps_after = std::max(std::ceil((campaign.spec.budget() - spent) / count) - 1, 0.0);
  return campaign.step == 0 ? 1 : std::pow(epsilon, campaign.step / (campaign.step + steps_after));
}

// Compares the latest step's results with the model as it stood before the first of them.
double SurpriseWeight(const Step& step) {
  const Campaign& campaign = step.campaign;
  const auto latest = std::ranges::max_element(campaign.steps);
  const Index older = latest - campaign.steps.begin();
  if (older == 0 || *latest < 0) return 0.5;
  Indices rows;
  for (Index i = older; i < std::ssize(campaign.steps); ++i) {
    if (campaign.steps[i] == *latest) rows.push_back(i);
  }

  const Data& data = *campaign.data;
  const auto before = std::make_shared<Data>(
      Data{data.x.topRows(older), data.y.topRows(older), data.stddev.topRows(std::min(older, data.stddev.rows()))});
  const auto previous = campaign.fitter.Fit("previous", campaign.strategy.custom().surrogate(), campaign.space, before);
  Nearest nearest(campaign.space, campaign.space.Quantiles(Rows(campaign.settings, rows)), campaign.work);
  nearest.Add(campaign.space.Quantiles(campaign.settings.topRows(older)));

  const Eigen::ArrayXXd found = ScaledResiduals(step.posterior, Rows(data.y, rows), Rows(campaign.predicted, rows));
  const Eigen::ArrayXXd promised =
      Rows(ScaledResiduals(step.posterior, before->y, previous->LeaveOneOut().mean), nearest.run());
  const auto both = (found + promised).isFinite();
  return AdaptiveWeight(both.select(found.square(), 0).sum(), both.select(promised.square(), 0).sum());
}

}  // namespace

Vector Scaled(const Vector& values, v1::Composition::Scaling scaling) {
  if (values.size() == 1) return Vector::Constant(1, 0.5);
  const Vector defined = values.array().isNaN().select(-kInfinity, values);
  return scaling == v1::Composition::RANGE ? ScaledByRange(defined) : ScaledByRank(defined);
}

std::optional<double> ExploreWeight(const Step& step, Index count) {
  const Campaign& campaign = step.campaign;
  const v1::TradeOff& rule = campaign.strategy.custom().trade_off();
  if (rule.has_bheem()) return std::nullopt;
  if (rule.has_probabilistic()) {
    return campaign.Stream("trade-off").Uniform() <= std::pow(rule.probabilistic().decay(), campaign.step) ? 1 : 0;
  }
  if (rule.has_epsilon_decreasing()) return EpsilonWeight(campaign, rule.epsilon_decreasing().epsilon(), count);
  if (rule.has_adaptive()) return SurpriseWeight(step);
  return rule.fixed().explore_weight();
}

double AdaptiveWeight(double new_error, double promised_error) {
  if (new_error == 0 && promised_error == 0) return 0.5;
  return 1 - 0.99 * std::min(1.0, 0.5 * new_error / promised_error);
}

}  // namespace sonde
