#include "surrogate/race.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "surrogate/tuning.h"

namespace sonde {
namespace {

constexpr Index kScoutRows = 100;
constexpr Index kGroupRows = 200;
constexpr Index kGroups = 3;
constexpr Index kMostRowsWithSlips = 1000;

// A slip gets an error bar so wide that it teaches nothing.
constexpr double kSlipStddev = 1e3;
// The log density of a slip: a chance of 1 in 100, spread over about ten standard deviations.
constexpr double kSlipLogDensity = -6;

Span SpanOf(const Data& data) { return {data.y.minCoeff(), data.y.maxCoeff()}; }

Data WithoutSlips(Data data, const Indices& slips) {
  if (!slips.empty() && data.stddev.size() == 0) data.stddev = Matrix::Constant(data.y.rows(), 1, kAbsent);
  for (const Index row : slips) data.stddev(row, 0) = kSlipStddev;
  return data;
}

// Sets results aside, one at a time, while the worst is far worse than the rest make plausible.
void FindSlips(Runner& runner, const Data& data, const Work& work) {
  const Index n = data.x.rows();
  runner.slips.clear();
  while (n >= 8 && n <= kMostRowsWithSlips && std::ssize(runner.slips) < std::min<Index>(1 + n / 15, 6)) {
    const auto member = runner.Condition(data, work);
    const Prediction left_out = member->LeaveOneOut();
    Index row = 0;
    const double worst = ((data.y - left_out.mean).array().square() / left_out.variance.array()).col(0).maxCoeff(&row);
    if (worst * (n - 1) < (8 + 2 * std::log(n)) * (member->misfit() - worst)) return;
    runner.slips.push_back(row);
  }
}

void Adopt(const Tuner::Tuned& tuned, Runner& runner) {
  runner.theta = tuned.theta;
  runner.evidence = tuned.log_posterior - LogPrior(*runner.model, tuned.theta) + runner.Credit();
}

}  // namespace

double Runner::Credit() const {
  return LogPrior(*model, theta) - complexity + slips.size() * (std::log(kSlipStddev) + kSlipLogDensity);
}

std::shared_ptr<const GaussianMember> Runner::Condition(const Data& data, const Work& work) const {
  return std::make_shared<GaussianMember>(*model, theta, WithoutSlips(data, slips), SpanOf(data), work,
                                          complexity / data.x.rows());
}

void Race(std::vector<Runner>& runners, Index leaders, const Inputs& inputs, const Data& data, std::uint64_t seed,
          Index round, const Work& work) {
  const Index n = data.x.rows();
  const Index count = std::ssize(runners);
  const auto tuner = [&](const Data& results, Index rows, Index groups) {
    return Tuner(results, SpanOf(data), inputs, rows, groups, Rng(seed, n, "tune"), work);
  };
  const Tuner full = tuner(data, kGroupRows, kGroups);
  const bool few = n <= kScoutRows * 6 / 5;
  const std::optional<Tuner> sample = few || count == 1 ? std::nullopt : std::optional(tuner(data, kScoutRows, 1));
  const Tuner& scout = sample ? *sample : full;

  std::vector<char> polished(count, 1);
  work.ForEach(count, [&](Index r) {
    Runner& runner = runners[r];
    const Model& model = *runner.model;
    const bool first = runner.theta.size() == 0;
    if (first) runner.theta = scout.FreshStart(model);
    if (model.robust) {
      FindSlips(runner, data, work);
      runner.evidence = -kInfinity;
      if (runner.slips.empty()) return;
      const Tuner own = tuner(WithoutSlips(data, runner.slips), kGroupRows, kGroups);
      const Tuner::Tuned tuned = own.Climb(model, runner.theta, 40);
      runner.complexity = scout.Complexity(model, tuned.theta);
      return Adopt(tuned, runner);
    }
    const bool turn = (round + model.priors.size()) % 3 == 0 || (model.local && few);
    polished[r] = !first && (r < leaders || few);
    Tuner::Tuned best = first ? Tuner::Tuned{runner.theta} : full.Climb(model, runner.theta, polished[r] ? 15 : 1);
    if (first || turn) {
      Tuner::Tuned fresh = scout.Climb(model, first ? runner.theta : scout.FreshStart(model), 40);
      const Vector scouted = fresh.theta;
      if (sample) fresh = full.Climb(model, scouted, 1);
      if (fresh.log_posterior > best.log_posterior) {
        best = fresh;
        polished[r] = !sample;
      }
      if (count > 1) runner.complexity = scout.Complexity(model, sample ? scouted : best.theta);
    }
    Adopt(best, runner);
  });

  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index r) { return runners[r].evidence; });
  work.ForEach(std::min(count, leaders + 2), [&](Index place) {
    Runner& runner = runners[order[place]];
    if (!polished[order[place]]) Adopt(full.Climb(*runner.model, runner.theta, 20), runner);
  });
  std::ranges::stable_sort(runners, std::greater(), &Runner::evidence);
}

}  // namespace sonde
