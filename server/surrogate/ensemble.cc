#include "surrogate/ensemble.h"

#include <algorithm>
#include <set>

#include "surrogate/tuning.h"

namespace sonde {
namespace {

using State = v1::Checkpoint::Member;

// Every model is somewhat wrong, so evidence is tempered, and an average of several beats the most probable.
constexpr double kTemperature = 7;
constexpr double kLeastWeight = 0.03;
// Beyond this many noisy results, no evidence makes up for clearly worse leave-one-out errors.
constexpr Index kRowsToTrustErrors = 200;
constexpr double kNoisy = 0.005;  // of the response's variance
constexpr Index kMostGrades = 5;

// Each member costs O(n²) a prediction, and the more results there are, the less members differ.
Index MostMembers(Index rows) { return rows <= 120 ? 6 : rows <= 180 ? 4 : rows <= 700 ? 2 : 1; }

// More than are used stay up to date, since all the results, or the next ones, may favour them.
Index MostContenders(Index rows) { return rows <= 2000 ? std::max<Index>(3, 2 * MostMembers(rows)) : 1; }

// In the checkpoint's order. A state that does not fit its model, as from a release whose model differed, is dropped.
std::vector<Runner> ReadRunners(const Models& models, const v1::Checkpoint::Block& checkpoint, Index rows) {
  std::vector<Runner> runners;
  Models untuned = models;
  for (const State& state : checkpoint.members()) {
    const auto model = std::ranges::find(untuned, state.name(), &Model::name);
    if (model == untuned.end() || state.parameters_size() != (*model)->priors.size() + 1) continue;
    const Vector theta = Eigen::Map<const Vector>(state.parameters().data(), state.parameters_size() - 1);
    const Indices slips(state.indices().begin(), state.indices().end());
    if (!(theta.array().abs() < 100).all() || std::ranges::any_of(slips, [&](Index row) { return row >= rows; }))
      continue;
    runners.push_back({*model, theta, slips, state.parameters(theta.size()), state.standing()});
    untuned.erase(model);
  }
  for (const auto& model : untuned) runners.push_back({model});
  return runners;
}

void WriteRunners(const std::vector<Runner>& runners, v1::Checkpoint::Block& checkpoint) {
  checkpoint.clear_members();
  for (const Runner& runner : runners) {
    State& state = *checkpoint.add_members();
    state.set_name(runner.model->name);
    state.mutable_parameters()->Assign(runner.theta.begin(), runner.theta.end());
    state.add_parameters(runner.complexity);
    state.mutable_indices()->Assign(runner.slips.begin(), runner.slips.end());
    state.set_standing(&runner == &runners[0] ? 0 : runner.evidence - runners[0].evidence);
  }
}

// Whether the values are a few grades, such as pass and fail. A bend would win by being steep at one of them.
bool IsGraded(const Matrix& y) {
  const auto most = static_cast<std::size_t>(std::min(kMostGrades, y.rows() / 3));
  std::set<double> grades;
  for (Index i = 0; i < y.rows() && grades.size() <= most; ++i) grades.insert(y(i, 0));
  return grades.size() <= most;
}

// By two standard errors of the paired differences, though a twentieth is never clear and a fifth always is.
bool IsClearlyWorse(const Eigen::ArrayXd& squares, const Eigen::ArrayXd& others) {
  const Eigen::ArrayXd excess = squares - others;
  const double chance = 2 * std::sqrt((excess - excess.mean()).square().sum());
  return excess.sum() > std::clamp(chance, 0.05 * others.sum(), 0.2 * others.sum());
}

// A bent response can earn its evidence on the shape of the noise alone, and predict badly. So among many noisy
// results, the best straight model contends too, however far behind.
std::vector<Runner> Contenders(std::vector<Runner> runners, Index rows) {
  const auto behind =
      std::ranges::find_if(runners, [](const Runner& runner) { return !(runner.evidence >= -kContention); });
  Index count = std::min(behind - runners.begin(), MostContenders(rows));
  const auto straight = std::ranges::find_if(runners, [](const Runner& runner) {
    return runner.model->bend < 0 && !runner.model->robust && std::isfinite(runner.evidence);
  });
  if (count > 0 && rows > kRowsToTrustErrors && MostContenders(rows) > 1 && straight != runners.end() &&
      straight - runners.begin() >= count && std::exp(straight->theta[straight->model->log_noise]) > kNoisy) {
    count = std::min(count + 1, MostContenders(rows));
    std::swap(runners[count - 1], *straight);
  }
  runners.resize(count);
  return runners;
}

}  // namespace

Ensemble Ensemble::Tune(const Models& models, const Inputs& inputs, const Data& data, std::uint64_t seed,
                        v1::Checkpoint::Block& checkpoint, const Work& work) {
  const Index n = data.x.rows();
  // If nothing can be learned yet, the priors keep the uncertainty real.
  std::vector<Runner> runners = {{models[0], PriorMeans(*models[0])}};
  if (n >= 3 && data.y.minCoeff() < data.y.maxCoeff()) {
    runners = ReadRunners(models, checkpoint, n);
    if (IsGraded(data.y)) std::erase_if(runners, [](const Runner& runner) { return runner.model->bend >= 0; });
    Race(runners, MostMembers(n), inputs, data, seed, checkpoint.round(), work);
  }
  WriteRunners(runners, checkpoint);
  return Restore(models, data, checkpoint, work);
}

Ensemble Ensemble::Restore(const Models& models, const Data& data, const v1::Checkpoint::Block& checkpoint,
                           const Work& work) {
  Ensemble ensemble;
  ensemble.y_ = data.y;
  ensemble.tuned_rows_ = data.x.rows();
  std::vector<Runner> runners = ReadRunners(models, checkpoint, data.x.rows());
  runners = Contenders(std::move(runners), data.x.rows());
  ensemble.entries_.resize(runners.size());
  work.ForEach(std::ssize(ensemble.entries_), [&](Index m) {
    const auto member = runners[m].Condition(data, work);
    ensemble.entries_[m] = {runners[m].model->name, member, runners[m].slips, runners[m].Credit(), member->misfit()};
  });
  return ensemble;
}

Ensemble Ensemble::Extend(const Data& more, const Work& work) const {
  Ensemble next = *this;
  next.y_ = Stack(y_, more.y);
  work.ForEach(std::ssize(entries_),
               [&](Index m) { next.entries_[m].member = entries_[m].member->Extend(more, work); });
  return next;
}

bool Ensemble::surprised() const {
  const double added = y_.rows() - tuned_rows_;
  const double limit = added + 4 * std::sqrt(2 * added) + 6;  // far out in the chi-squared distribution
  return entries_.empty() || entries_[0].member->misfit() - entries_[0].misfit > limit;
}

std::size_t Ensemble::bytes() const {
  std::size_t total = sizeof(double) * y_.size();
  for (const Entry& entry : entries_) total += entry.member->bytes();
  return total;
}

std::vector<Block::Part> Ensemble::Parts() const {
  if (entries_.size() == 1) return {{entries_[0].name, 1, entries_[0].member, entries_[0].slips}};
  std::vector<Block::Part> parts;
  Eigen::ArrayXXd squares(y_.rows(), std::ssize(entries_));
  for (Index m = 0; m < squares.cols(); ++m) {
    squares.col(m) = (y_ - entries_[m].member->LeaveOneOut().mean).rowwise().squaredNorm();
  }
  Index closest = 0;
  squares.colwise().sum().minCoeff(&closest);
  for (Index m = 0; m < squares.cols(); ++m) {
    // Evidence also rewards a good model of the noise. Leave-one-out error keeps the weight on a good mean.
    const Entry& entry = entries_[m];
    const double error = squares.col(m).sum();
    if (y_.rows() > kRowsToTrustErrors && squares.col(closest).mean() > kNoisy &&
        IsClearlyWorse(squares.col(m), squares.col(closest)))
      continue;
    const double score = entry.member->log_likelihood() + entry.credit - y_.rows() / 4.0 * std::log(error + 1e-100);
    parts.push_back({entry.name, std::isfinite(score) ? score / kTemperature : -1e300, entry.member, entry.slips});
  }
  std::ranges::stable_sort(parts, std::greater(), &Block::Part::weight);
  parts.resize(std::min(std::ssize(parts), MostMembers(y_.rows())));
  const double best = parts[0].weight;
  for (Block::Part& part : parts) part.weight = std::exp(part.weight - best);
  std::erase_if(parts, [](const Block::Part& part) { return part.weight < kLeastWeight; });
  double total = 0;
  for (const Block::Part& part : parts) total += part.weight;
  for (Block::Part& part : parts) part.weight /= total;
  return parts;
}

}  // namespace sonde
