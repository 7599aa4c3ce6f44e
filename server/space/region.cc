#include "space/region.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "space/search.h"

namespace sonde {
namespace {

constexpr Index kRestarts = 24;

std::string RuleName(const RuleSystem& system, Index r) {
  return fmt::format("constraint {} ({})", r, system.rules[r].text);
}

// A few rules that are enough to leave no setting. Each is the last of the shortest run of rules that, with those
// already found, leaves none.
std::string ConflictingRules(const RuleSystem& system) {
  constexpr std::size_t kMostNamed = 4;
  RuleSystem culprits{system.axes};
  const auto empty_with_first = [&](Index count) {
    RuleSystem trial = culprits;
    trial.rules.insert(trial.rules.end(), system.rules.begin(), system.rules.begin() + count);
    const SearchResult result = FindSetting(trial);
    return !result.setting && !result.gave_up;
  };
  std::string names;
  Indices counts(system.rules.size());
  std::iota(counts.begin(), counts.end(), 0);
  for (auto end = counts.end();;) {
    end = std::partition_point(counts.begin(), end, [&](Index count) { return !empty_with_first(count); });
    if (end == counts.begin()) return names;
    if (culprits.rules.size() == kMostNamed) return names + " and others";
    --end;
    culprits.rules.push_back(system.rules[*end]);
    names.insert(0, RuleName(system, *end) + (names.empty() ? "" : " and "));
  }
}

// The walk stops just short of a corner, where 7.000000000000213 would pass for another setting than 7.
Vector Rounded(const RuleSystem& system, Vector state) {
  for (Index j = 0; j < system.size(); ++j) {
    const Axis& axis = system.axes[j];
    if (axis.count() != kInfinity) continue;
    const double range = axis.highest() - axis.lowest();
    const double scale = std::pow(10, 5 - std::floor(std::log10(range)));
    const double rounded = std::rint(state[j] * scale) / scale;
    if (std::abs(rounded - state[j]) < 1e-10 * std::min(range, axis.Span(state[j])) && axis.Allows(rounded))
      state[j] = rounded + 0.0;
  }
  return state;
}

// Lists settings depth first, one parameter's levels at a time.
class Lister {
 public:
  Lister(const RuleSystem& system, Index limit) : system_(system), limit_(limit) {}

  // False if it gave up.
  bool Visit(Box box) {
    visits_ += visit_cost_;
    if (visits_ > kFreeVisits + kVisitsPerSetting * limit_) return false;
    if (!system_.Tighten(box)) return true;
    for (Index j = 0; j < system_.size(); ++j) {
      const Axis& axis = system_.axes[j];
      if (box.low[j] == box.high[j] || axis.count() == kInfinity) continue;
      const double last = box.high[j];
      for (double level = box.low[j]; level <= last; level = axis.After(level)) {  // NOLINT(*FloatLoopCounter)
        box.low[j] = box.high[j] = level;
        if (!Visit(box)) return false;
      }
      return true;
    }
    return box.low == box.high ? Keep(box.low) : VisitContinuous(box);
  }

  Matrix Settings() const {
    Matrix settings(std::ssize(found_), system_.size());
    for (Index i = 0; i < settings.rows(); ++i) settings.row(i) = found_[i].transpose();
    return settings;
  }

  // The least limit under which the same visits succeed.
  Index LeastLimit() const {
    return std::max(std::ssize(found_), (visits_ - kFreeVisits + kVisitsPerSetting - 1) / kVisitsPerSetting);
  }

 private:
  static constexpr Index kFreeVisits = 20'000;
  static constexpr Index kVisitsPerSetting = 10;

  bool Keep(const Vector& setting) {
    if (system_.Holds(setting)) found_.push_back(setting);
    return std::ssize(found_) <= limit_;
  }

  // Continuous ranges hold finitely many settings only if the rules leave one point, or leave it to a zero.
  bool VisitContinuous(const Box& box) {
    visits_ += 20 * visit_cost_;
    Relaxation relaxation(system_, box);
    const Vector costs = Rng(0, 0, "listing").Normal(system_.size(), 1);
    const std::optional<Vector> near = relaxation.Minimise(costs, box);
    const std::optional<Vector> far = relaxation.Minimise(-costs, box);
    if (!near || !far) return true;
    for (Index j = 0; j < system_.size(); ++j) {
      const Axis& axis = system_.axes[j];
      if (box.low[j] != 0 || box.high[j] == 0 || !axis.or_zero()) continue;
      Box present = box;
      Box absent = box;
      present.low[j] = axis.After(0);
      absent.high[j] = 0;
      return Visit(present) && Visit(absent);
    }
    const Vector noise = SpreadOfAPoint(box.high - box.low, *near);
    return ((*near - *far).cwiseAbs().array() <= noise.array()).all() && Keep((*near + *far) / 2);
  }

  const RuleSystem& system_;
  Index limit_;
  Index visit_cost_ = 1 + system_.terms() / 50;
  Index visits_ = 0;
  std::vector<Vector> found_;
};

}  // namespace

Region::Region(const std::vector<Axis>& axes, std::vector<LinearRule> rules) {
  Indices renumbered(axes.size(), -1);
  for (LinearRule& rule : rules) {
    for (LinearTerm& term : rule.terms) {
      if (renumbered[term.column] < 0) {
        renumbered[term.column] = std::ssize(columns_);
        columns_.push_back(term.column);
        system_.axes.push_back(axes[term.column]);
      }
      term.column = renumbered[term.column];
    }
  }
  system_.rules = std::move(rules);

  const Box bounds = system_.Bounds();
  for (Index r = 0; r < std::ssize(system_.rules); ++r) {
    if (const std::string obstacle = system_.Obstacle(system_.rules[r], bounds); !obstacle.empty()) {
      conflict_ = fmt::format("no setting keeps {}: {}", RuleName(system_, r), obstacle);
      return;
    }
  }
  if (SearchResult result = FindSetting(system_); result.setting) {
    known_ = *std::move(result.setting);
  } else if (result.gave_up) {
    conflict_ =
        "a long search found no setting on the steps that keeps the constraints; use finer steps or wider limits";
  } else {
    conflict_ = "no setting within the bounds and steps keeps " + ConflictingRules(system_);
  }
}

const Walk& Region::walk() const {
  std::call_once(walk_once_, [&] { walk_ = std::make_unique<const Walk>(system_, known_); });
  return *walk_;
}

Vector Region::Gather(const Matrix& matrix, Index row) const {
  Vector values(system_.size());
  for (Index j = 0; j < values.size(); ++j) values[j] = matrix(row, columns_[j]);
  return values;
}

void Region::Scatter(Vector& state, Matrix& settings, Index row) const {
  walk().Finish(state);
  const Vector rounded = Rounded(system_, state);
  const Vector& source = system_.Holds(rounded) ? rounded : system_.Holds(state) ? state : known_;
  for (Index j = 0; j < system_.size(); ++j) settings(row, columns_[j]) = source[j];
}

void Region::Redraw(const Indices& rows, const Matrix& unit, Matrix& settings, Rng& rng) const {
  if (rows.empty()) return;
  const Index count = std::ssize(rows);
  absl::flat_hash_set<double> visited;
  const Vector fingerprint = rng.Uniform(system_.size(), 1);
  // Most moves that would add or drop an ingredient fail.
  const Index sweeps = std::ranges::any_of(system_.axes, &Axis::or_zero) ? 3 : 1;
  const auto run = [&](Vector state, Index from, Index to) {
    walk().Forget(state, rng);
    Vector steered;
    for (Index i = from; i < to; ++i) {
      for (Index k = 0; k < sweeps; ++k) walk().Sweep(state, i * sweeps + k, rng);
      // A copy takes the steering, so that the chain never sticks to the faces that it asks for.
      steered = state;
      walk().Sweep(steered, i + 1 + i / 16, Gather(unit, rows[i]), rng);
      Scatter(steered, settings, rows[i]);
      visited.insert(state.head(system_.size()).dot(fingerprint));
    }
  };
  run(walk().start(), 0, count);

  // Awkward steps can part the region into islands. If the walk has seen little of it, start again in other places.
  const Index seen = std::ssize(visited);
  if (4 * seen > count || std::ranges::none_of(system_.axes, &Axis::has_gaps) || Enumerate(seen)) return;
  for (Index restart = 1; restart < kRestarts; ++restart) {
    if (const SearchResult result = FindSetting(system_, &rng); result.setting) {
      run(walk().StateAt(*result.setting), count * restart / kRestarts, count * (restart + 1) / kRestarts);
    }
  }
}

void Region::Repair(const Indices& rows, Matrix& settings, Rng& rng) const {
  for (const Index row : rows) {
    Vector state = walk().start();
    walk().Approach(state, Gather(settings, row), rng);
    Scatter(state, settings, row);
  }
}

std::optional<Matrix> Region::Enumerate(Index limit) const {
  const std::lock_guard lock(listing_mutex_);
  if (!listed_ && limit > listing_limit_) {
    const bool continuous =
        std::ranges::any_of(system_.axes, [](const Axis& axis) { return axis.count() == kInfinity; });
    Lister lister(system_, limit);
    listing_limit_ = limit;
    if (lister.Visit(system_.Bounds())) {
      listed_ = lister.Settings();
      // Rounding can hide a lone point from the listing.
      if (listed_->rows() == 0) listed_ = known_.transpose();
      for (Index i = 0; continuous && i < listed_->rows(); ++i) {
        Vector state = walk().StateAt(listed_->row(i).transpose());
        walk().Finish(state);
        if (system_.Holds(state)) listed_->row(i) = state.head(system_.size()).transpose();
      }
      listing_limit_ = std::max(listed_->rows(), lister.LeastLimit());
    }
  }
  return limit >= listing_limit_ ? listed_ : std::nullopt;
}

}  // namespace sonde
