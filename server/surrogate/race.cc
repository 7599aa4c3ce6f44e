#include "surrogate/race.h"

#include <algorithm>
#include <optional>

#include "surrogate/tuning.h"

namespace sonde {
namespace {

constexpr Index kFewRows = 120;
constexpr Index kGroups = 3;

// A slip gets an error bar so wide that it teaches nothing.
constexpr double kSlipStddev = 1e3;
// The log density of a slip: a chance of 1 in 100, spread over about ten standard deviations.
constexpr double kSlipLogDensity = -6;

// Tuning is cubic in these, so they grow only once a step is slow enough to hide it.
Index ScoutRows(const Data& data) { return data.x.rows() > 700 ? 100 : 72; }
Index GroupRows(const Data& data) { return data.x.rows() > 700 ? 330 : 200; }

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

// One race. With few results every model sees them all. With more, fresh starts and Occam factors use a sample,
// and only the models that then look promising are polished on the rest.
class Heat {
 public:
  Heat(const Inputs& inputs, const Data& data, std::uint64_t seed, const Work& work)
      : inputs_(inputs), data_(data), seed_(seed), work_(work), full_(TunerOf(data, GroupRows(data_), kGroups)) {
    if (data.x.rows() > kFewRows) sample_.emplace(TunerOf(data, ScoutRows(data), 1));
  }

  struct Lane {
    Runner* runner;
    bool polished = true;
    Vector scouted;  // where its Occam factor is due to be measured, if it is
  };

  Lane Run(Runner& runner, bool leader, Index round) const {
    const Model& model = *runner.model;
    const bool first = runner.theta.size() == 0;
    if (first) runner.theta = scout().FreshStart(model);
    if (model.robust) return RunWithoutSlips(runner);
    Lane lane{&runner, !first && (leader || !sample_)};
    Tuner::Tuned best = first ? Tuner::Tuned{runner.theta} : full_.Climb(model, runner.theta, lane.polished ? 15 : 1);
    if (first || (round + model.priors.size()) % 3 == 0 || (model.local && !sample_)) {
      Tuner::Tuned fresh = scout().Climb(model, first ? runner.theta : scout().FreshStart(model), 40);
      if (sample_) fresh = full_.Climb(model, fresh.theta, 1);
      if (fresh.log_posterior > best.log_posterior) {
        best = fresh;
        lane.polished = !sample_;
      }
      lane.scouted = sample_ ? fresh.theta : best.theta;
    }
    Adopt(best, runner);
    return lane;
  }

  // A model that is out of contention even before its Occam factor gets a rough one, of half a nat a hyperparameter.
  void Charge(const Lane& lane, bool contending) const {
    if (lane.scouted.size() == 0) return;
    Runner& runner = *lane.runner;
    const double complexity = contending ? scout().Complexity(*runner.model, lane.scouted) : runner.theta.size() / 2.0;
    runner.evidence += runner.complexity - complexity;
    runner.complexity = complexity;
  }

  void Polish(const Lane& lane) const {
    if (!lane.polished)
      Adopt(full_.Climb(*lane.runner->model, lane.runner->theta, data_.x.rows() > 700 ? 50 : 20), *lane.runner);
  }

 private:
  const Tuner& scout() const { return sample_ ? *sample_ : full_; }

  Tuner TunerOf(const Data& data, Index rows, Index groups) const {
    return {data, SpanOf(data_), inputs_, rows, groups, Rng(seed_, data.x.rows(), "tune"), work_};
  }

  Lane RunWithoutSlips(Runner& runner) const {
    FindSlips(runner, data_, work_);
    runner.evidence = -kInfinity;
    if (runner.slips.empty()) return {&runner};
    Adopt(TunerOf(WithoutSlips(data_, runner.slips), GroupRows(data_), kGroups).Climb(*runner.model, runner.theta, 40),
          runner);
    return {&runner, true, runner.theta};
  }

  static void Adopt(const Tuner::Tuned& tuned, Runner& runner) {
    runner.theta = tuned.theta;
    runner.evidence = tuned.log_posterior - LogPrior(*runner.model, tuned.theta) + runner.Credit();
  }

  const Inputs& inputs_;
  const Data& data_;
  std::uint64_t seed_;
  const Work& work_;
  Tuner full_;
  std::optional<Tuner> sample_;
};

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
  const Heat heat(inputs, data, seed, work);
  const Index count = std::ssize(runners);
  std::vector<Heat::Lane> lanes(count);
  const auto rank = [&] {
    std::ranges::stable_sort(lanes, std::greater(), [](const Heat::Lane& lane) { return lane.runner->evidence; });
  };
  // Last first, since the cheapest models are listed first and should fill the threads' final gaps.
  work.ForEach(
      count, [&](Index i) { lanes[count - 1 - i] = heat.Run(runners[count - 1 - i], count - 1 - i < leaders, round); });
  rank();
  if (count > 1) {
    const double cutoff = lanes[1].runner->evidence - kContention;
    work.ForEach(count, [&](Index i) { heat.Charge(lanes[i], lanes[i].runner->evidence >= cutoff); });
    rank();
  }
  work.ForEach(std::min(count, leaders + 2), [&](Index i) { heat.Polish(lanes[i]); });
  std::ranges::stable_sort(runners, std::greater(), &Runner::evidence);
}

}  // namespace sonde
