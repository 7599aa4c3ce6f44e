#include "surrogate/ensemble.h"

#include <algorithm>
#include <numeric>

#include "surrogate/tuning.h"

namespace sonde {
namespace {

using State = v1::Checkpoint::Member;

constexpr double kTemperature = 3;
constexpr double kLeastWeight = 0.03;
constexpr double kContention = 15;  // a member this far behind the best is not kept up to date
constexpr double kSlipStddev = 1e3;

// Each member costs O(n²) a prediction, and the more results there are, the less members differ.
Index MostMembers(Index rows) { return rows <= 150 ? 6 : rows <= 400 ? 3 : rows <= 1200 ? 2 : 1; }

Span SpanOf(const Data& data) { return {data.y.minCoeff(), data.y.maxCoeff()}; }

Vector ThetaOf(const State& state) {
  return Eigen::Map<const Vector>(state.parameters().data(), state.parameters_size());
}

Data WithoutSlips(Data data, const State& state) {
  if (state.indices_size() > 0 && data.stddev.size() == 0) data.stddev = Matrix::Constant(data.y.rows(), 1, kAbsent);
  for (const Index row : state.indices()) data.stddev(row, 0) = kSlipStddev;
  return data;
}

std::shared_ptr<const GaussianMember> Condition(const Model& model, const State& state, const Data& data,
                                                const Work& work) {
  return std::make_shared<GaussianMember>(model, ThetaOf(state), WithoutSlips(data, state), SpanOf(data), work);
}

// Sets results aside, one at a time, while the worst is far worse than the rest make plausible.
void FindSlips(const Model& model, const Data& data, State& state, const Work& work) {
  const Index n = data.x.rows();
  state.clear_indices();
  while (n >= 8 && state.indices_size() < std::min<Index>(1 + n / 15, 6)) {
    const auto member = Condition(model, state, data, work);
    const Prediction left_out = member->LeaveOneOut();
    Index row = 0;
    const double worst = ((data.y - left_out.mean).array().square() / left_out.variance.array()).col(0).maxCoeff(&row);
    if (worst * (n - 1) < (8 + 2 * std::log(n)) * (member->misfit() - worst)) return;
    state.add_indices(row);
  }
}

// The state that a checkpoint holds for `model`, unless it is from a release whose model differed.
const State* Find(const v1::Checkpoint::Block& checkpoint, const Model& model, Index rows) {
  for (const State& state : checkpoint.members()) {
    const bool fits = state.parameters_size() == model.priors.size() && ThetaOf(state).allFinite() &&
                      std::ranges::all_of(state.indices(), [&](Index row) { return row < rows; });
    if (state.name() == model.name && fits) return &state;
  }
  return nullptr;
}

}  // namespace

void Ensemble::Admit(const State& state, std::shared_ptr<const GaussianMember> member) {
  entries_.push_back({state.name(), member, state.standing(), member->log_likelihood(), member->misfit()});
}

Ensemble Ensemble::Tune(const Models& models, const Inputs& inputs, const Data& data, std::uint64_t seed,
                        v1::Checkpoint::Block& checkpoint, const Work& work) {
  const Index n = data.x.rows();
  const Span span = SpanOf(data);
  std::vector<State> states(models.size());
  const bool flat = n < 3 || span.least == span.most;
  if (flat) {  // nothing can be learned, and the priors keep the uncertainty real
    const Vector theta = PriorMeans(*models[0]);
    checkpoint.clear_members();
    State& state = *checkpoint.add_members();
    state.set_name(models[0]->name);
    state.mutable_parameters()->Assign(theta.begin(), theta.end());
    return Restore(models, data, checkpoint, work);
  }
  Rng rng(seed, n, "tune");
  const Tuner tuner(data, span, inputs, 200, 3, rng, work);
  work.ForEach(std::ssize(models), [&](Index m) {
    const Model& model = *models[m];
    const State* last = Find(checkpoint, model, n);
    State& state = states[m];
    state.set_name(model.name);
    const Vector start = last ? ThetaOf(*last) : tuner.FreshStart(model);
    state.mutable_parameters()->Assign(start.begin(), start.end());
    state.set_standing(-kInfinity);
    Tuner::Tuned tuned;
    if (model.robust) {
      if (n <= 1000) FindSlips(model, data, state, work);
      if (state.indices_size() == 0) return;
      Rng own(seed, n, "tune");
      tuned = Tuner(WithoutSlips(data, state), span, inputs, 200, 3, own, work).Climb(model, start, 40);
      tuned.log_posterior += state.indices_size() * (std::log(kSlipStddev) - 6);
    } else {
      tuned = tuner.Climb(model, start, last ? 20 : 40);
      if (last && models.size() > 1 && (checkpoint.round() + m) % 3 == 0) {
        const Tuner::Tuned fresh = tuner.Climb(model, tuner.FreshStart(model), 30);
        if (fresh.log_posterior > tuned.log_posterior) tuned = fresh;
      }
    }
    state.mutable_parameters()->Assign(tuned.theta.begin(), tuned.theta.end());
    state.set_standing(tuned.log_posterior);
  });
  std::ranges::stable_sort(states, std::greater(), &State::standing);
  const double best = states[0].standing();
  checkpoint.clear_members();
  for (State& state : states) {
    state.set_standing(std::isfinite(best) ? state.standing() - best : 0);
    *checkpoint.add_members() = state;
  }
  return Restore(models, data, checkpoint, work);
}

Ensemble Ensemble::Restore(const Models& models, const Data& data, const v1::Checkpoint::Block& checkpoint,
                           const Work& work) {
  std::vector<std::pair<const Model*, const State*>> chosen;
  for (const auto& model : models) {
    const State* state = Find(checkpoint, *model, data.x.rows());
    if (state != nullptr && state->standing() >= -kContention) chosen.emplace_back(model.get(), state);
  }
  std::ranges::stable_sort(chosen, std::greater(), [](const auto& each) { return each.second->standing(); });
  chosen.resize(std::min(std::ssize(chosen), MostMembers(data.x.rows())));
  std::vector<std::shared_ptr<const GaussianMember>> members(chosen.size());
  work.ForEach(std::ssize(chosen),
               [&](Index m) { members[m] = Condition(*chosen[m].first, *chosen[m].second, data, work); });
  Ensemble ensemble;
  ensemble.tuned_rows_ = ensemble.rows_ = data.x.rows();
  for (std::size_t m = 0; m < chosen.size(); ++m) ensemble.Admit(*chosen[m].second, members[m]);
  return ensemble;
}

Ensemble Ensemble::Extend(const Data& more, const Work& work) const {
  Ensemble next = *this;
  next.rows_ += more.x.rows();
  work.ForEach(std::ssize(entries_),
               [&](Index m) { next.entries_[m].member = entries_[m].member->Extend(more, work); });
  return next;
}

bool Ensemble::surprised() const {
  const double added = rows_ - tuned_rows_;
  const double limit = added + 4 * std::sqrt(2 * added) + 6;  // far out in the chi-squared distribution
  return entries_.empty() || entries_[0].member->misfit() - entries_[0].misfit > limit;
}

std::vector<Block::Part> Ensemble::Parts() const {
  std::vector<Block::Part> parts;
  for (const Entry& entry : entries_) {
    const double standing = entry.standing + entry.member->log_likelihood() - entry.log_likelihood;
    parts.push_back({entry.name, standing / kTemperature, entry.member});
  }
  std::ranges::stable_sort(parts, std::greater(), &Block::Part::weight);
  const double best = parts[0].weight;
  for (Block::Part& part : parts) part.weight = std::exp(part.weight - best);
  parts[0].weight = 1;
  std::erase_if(parts, [](const Block::Part& part) { return !(part.weight >= kLeastWeight); });
  double total = 0;
  for (const Block::Part& part : parts) total += part.weight;
  for (Block::Part& part : parts) part.weight /= total;
  return parts;
}

}  // namespace sonde
