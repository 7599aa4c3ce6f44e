#include "strategy/batch.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "strategy/bheem.h"
#include "strategy/candidates.h"
#include "strategy/nearest.h"
#include "strategy/trade_off.h"

namespace sonde {
namespace {

using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

constexpr double kRiskyShare = 0.25;
constexpr Index kLeastChoice = 2;  // candidates for each pick that count as safe, if only as the safest

// What competes for one pick: single candidates, or Voronoi cells that each put one forward.
struct Ballot {
  Indices nominees;
  Vector explore;  // empty if that score has no weight
  Vector exploit;
};

// Picks from a fixed list of candidates.
class Picker {
 public:
  // A score without weight is null. Without `weight`, BHEEM's rule sets it at the first pick.
  Picker(const Step& step, Matrix candidates, Score* explore, Score* exploit, std::optional<double> weight, Index count)
      : step_(step),
        parts_(step.campaign.strategy.custom()),
        candidates_(std::move(candidates)),
        explore_(explore),
        exploit_(exploit),
        weight_(weight),
        picked_(Mask::Constant(candidates_.rows(), false)),
        picks_(space(), space().Quantiles(candidates_), step.campaign.work) {
    const double runs = step.campaign.settings.rows() + step.pending.rows() + count;
    typical_distance_ = std::pow(runs, -1.0 / space().dimension());
    if (step.pending.rows() > 0) picks_.Add(space().Quantiles(step.pending));
    if (parts_.candidates().has_voronoi()) {
      cells_ = std::make_unique<Nearest>(space(), picks_.points(), step.campaign.work);
      cells_->Add(space().Quantiles(step.Runs()));
      if (explore != nullptr) filling_ = MakeSpaceFilling(step);
    }
    for (Score* score : Scores()) score->Start(candidates_);
    if (step.feasibility.learned() && std::ranges::any_of(Scores(), &Score::peaked)) LimitRisks(count);
  }

  Suggestion Next() {
    if (last_ >= 0) Commit(last_);
    const Vector explore = explore_ != nullptr ? explore_->Values() : Vector();
    const Vector exploit = exploit_ != nullptr ? exploit_->Values() : Vector();
    const Indices open = Open();
    const Ballot ballot =
        cells_ ? CellBallot(open, explore, exploit) : Ballot{open, At(explore, open), At(exploit, open)};
    last_ = ballot.nominees[Greatest(Totals(ballot), 1)[0]];

    Suggestion suggestion{candidates_.row(last_)};
    v1::Explanation& why = suggestion.explanation;
    why.set_source(v1::Explanation::STRATEGY);
    why.set_explore_weight(weight_.value_or(0));
    if (explore.size() > 0 && std::isfinite(explore[last_])) why.set_explore_score(explore[last_]);
    if (exploit.size() > 0 && std::isfinite(exploit[last_])) why.set_exploit_score(exploit[last_]);
    if (parts_.trade_off().has_bheem()) *why.mutable_weight_posterior() = weight_posterior_;
    return suggestion;
  }

 private:
  static Vector At(const Vector& values, const Indices& rows) { return values.size() > 0 ? values(rows) : Vector(); }

  const Space& space() const { return step_.campaign.space; }

  std::vector<Score*> Scores() const {
    std::vector<Score*> scores = {explore_, exploit_, filling_.get()};
    std::erase(scores, nullptr);
    return scores;
  }

  // Picks that crowd around a peak would all fail together, so only a few of those under way may be unproven.
  void LimitRisks(Index count) {
    const Vector chances = step_.feasibility.Chances(candidates_);
    const double safe = std::min(Feasibility::kSafe, chances[Greatest(chances, kLeastChoice * count).back()]);
    risky_ = chances.array() < safe;
    risks_left_ = std::lround(std::ceil(kRiskyShare * (step_.pending.rows() + count))) -
                  (step_.feasibility.Chances(step_.pending).array() < safe).count();
  }

  void Commit(Index candidate) {
    step_.campaign.work.Check();
    picked_[candidate] = true;
    if (risky_.size() > 0 && risky_[candidate]) --risks_left_;
    picks_.Add(picks_.points().row(candidate));
    if (cells_) cells_->Add(picks_.points().row(candidate));
    for (Score* score : Scores()) score->Pick(candidate);
  }

  // The candidates that keep their distance from pending trials and picks or, failing that, the farthest.
  Indices Open() const {
    const double w = weight_.value_or(0.5);
    const double spacing =
        (explore_ != nullptr ? w * explore_->spacing() : 0) + (exploit_ != nullptr ? (1 - w) * exploit_->spacing() : 0);
    const Vector& squared = picks_.squared_distance();
    Mask closed = picked_;
    if (risks_left_ <= 0 && !(picked_ || risky_).all()) closed = picked_ || risky_;
    const double farthest = closed.select(0, squared.array()).maxCoeff();
    const double least = std::min(std::pow(spacing * typical_distance_, 2), farthest);
    Indices open;
    for (Index i = 0; i < squared.size(); ++i) {
      if (!closed[i] && !(squared[i] < least)) open.push_back(i);
    }
    return open;
  }

  // A cell has its members' mean scores. It nominates the one that best fills the space, or that exploits best if
  // exploring has no weight.
  Ballot CellBallot(const Indices& open, const Vector& explore, const Vector& exploit) const {
    std::map<Index, Indices> cells;
    for (const Index i : open) cells[cells_->run()[i]].push_back(i);
    const Vector merit = filling_ ? filling_->Values() : exploit;
    const Index size = std::ssize(cells);
    Ballot ballot{{}, Vector(explore.size() > 0 ? size : 0), Vector(exploit.size() > 0 ? size : 0)};
    for (const auto& [run, members] : cells) {
      const Index entry = std::ssize(ballot.nominees);
      if (explore.size() > 0) ballot.explore[entry] = At(explore, members).mean();
      if (exploit.size() > 0) ballot.exploit[entry] = At(exploit, members).mean();
      ballot.nominees.push_back(members[Greatest(At(merit, members), 1)[0]]);
    }
    return ballot;
  }

  Vector Totals(const Ballot& ballot) {
    if (explore_ == nullptr) return ballot.exploit;
    if (exploit_ == nullptr) return ballot.explore;
    const Vector explore = Scaled(ballot.explore, parts_.scaling());
    const Vector exploit = Scaled(ballot.exploit, parts_.scaling());
    const double w = weight_ ? *weight_ : SampledWeight(ballot.nominees, explore, exploit);
    weight_ = w;
    return w * explore + (1 - w) * exploit;
  }

  double SampledWeight(const Indices& nominees, const Vector& explore, const Vector& exploit) {
    const v1::TradeOff::Bheem& options = parts_.trade_off().bheem();
    const std::vector<Reign> reigns = UpperEnvelope(explore, exploit);
    Indices winners;
    for (const Reign& reign : reigns) winners.push_back(nominees[reign.entry]);
    const Vector independence = LinearIndependence(step_, Rows(candidates_, winners));
    std::vector<Reign> passed;
    for (Index i = 0; i < independence.size(); ++i) {
      if (independence[i] >= options.nu()) passed.push_back(reigns[i]);
    }
    Rng rng = step_.campaign.Stream("bheem");
    weight_posterior_ = SampleWeight(options, std::move(passed), rng, step_.campaign.work);
    return weight_posterior_.mean();
  }

  const Step& step_;
  const v1::Composition& parts_;
  Matrix candidates_;
  Score* explore_;
  Score* exploit_;
  std::optional<double> weight_;
  v1::WeightPosterior weight_posterior_;
  Mask picked_;
  Mask risky_;  // empty if risks are not limited
  Index risks_left_ = 1;
  Index last_ = -1;  // committed only if another pick follows
  Nearest picks_;
  double typical_distance_ = 0;
  std::unique_ptr<Nearest> cells_;
  std::unique_ptr<Score> filling_;
};

}  // namespace

std::vector<Suggestion> ChooseBatch(const Step& step, const Untried& untried, Index count, Index trials) {
  const v1::Composition& parts = step.campaign.strategy.custom();
  const std::optional<double> weight = ExploreWeight(step, trials);
  const std::unique_ptr<Score> explore = weight == 0.0 ? nullptr : MakeScore(parts.explore(), step);
  const std::unique_ptr<Score> exploit = weight == 1.0 ? nullptr : MakeScore(parts.exploit(), step);
  std::vector<Score*> scores = {explore.get(), exploit.get()};
  std::erase(scores, nullptr);

  Matrix candidates = Candidates(step, untried, scores, count);
  count = std::min(count, candidates.rows());
  std::vector<Suggestion> batch;
  if (count == 0) return batch;
  Picker picker(step, std::move(candidates), explore.get(), exploit.get(), weight, count);
  while (std::ssize(batch) < count) batch.push_back(picker.Next());
  return batch;
}

}  // namespace sonde
