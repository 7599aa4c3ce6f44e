#include "space/search.h"

#include <ClpSimplex.hpp>
#include <algorithm>
#include <cmath>
#include <vector>

namespace sonde {
namespace {

constexpr double kTolerance = 1e-9;

// Enough for any real design, and a fraction of a second for a puzzle.
Index NodeBudget(const RuleSystem& system) {
  return std::max<Index>(4 * system.size(), 20'000'000 / (system.terms() + 2000));
}

std::optional<Vector> RoundedIfRunnable(const RuleSystem& system, Vector point) {
  for (Index j = 0; j < system.size(); ++j) point[j] = system.axes[j].Nearest(point[j]);
  if (!system.Holds(point)) return std::nullopt;
  return point;
}

// Rounds a point that keeps each inequality with room for some of the rounding. In a roomy region with many rules this
// succeeds at once, where rounding one vertex after another would not.
std::optional<Vector> RoundFromInside(const RuleSystem& system, const Box& box) {
  for (const double share : {1.0, 0.6, 0.4, 0.3, 0.2, 0.1}) {
    RuleSystem inner = system;
    for (LinearRule& rule : inner.rules) {
      double room = 0;
      for (const auto& [j, coefficient] : rule.terms) room += share * std::abs(coefficient) * system.axes[j].step() / 2;
      if (2 * room >= rule.max - rule.min) continue;
      rule.min += room;
      rule.max -= room;
    }
    const std::optional<Vector> point = Relaxation(inner, box).Minimise(Vector::Zero(system.size()), box);
    if (std::optional<Vector> setting = point ? RoundedIfRunnable(system, *point) : std::nullopt) return setting;
  }
  return std::nullopt;
}

// The two parts of `box` on either side of `value`, with the nearer one last.
void Split(const Axis& axis, Index j, double value, const Box& box, std::vector<Box>& open) {
  double below = std::max(axis.AtMost(value), box.low[j]);
  if (below >= box.high[j]) below = axis.AtMost((box.low[j] + box.high[j]) / 2 - axis.step() / 4);
  const double above = axis.After(below);
  const bool lower_is_nearer = value - below <= above - value;
  open.insert(open.end(), 2, box);
  open.end()[lower_is_nearer ? -1 : -2].high[j] = below;
  open.end()[lower_is_nearer ? -2 : -1].low[j] = above;
}

// Adds the boxes that succeed `box`, whose relaxed solution `vertex` rounds to a setting that breaks a rule.
void Branch(const RuleSystem& system, const Box& box, const Vector& vertex, std::vector<Box>& open) {
  std::optional<Index> chosen;
  double worst = -2;
  for (Index j = 0; j < system.size(); ++j) {
    if (box.low[j] == box.high[j]) continue;
    const Axis& axis = system.axes[j];
    const double miss = std::abs(axis.Nearest(vertex[j]) - vertex[j]) / (box.high[j] - box.low[j]);
    const double urgency = miss == 0 && axis.count() == kInfinity ? -1 : miss;
    if (urgency > worst) {
      worst = urgency;
      chosen = j;
    }
  }
  if (!chosen) return;
  if (worst >= 0) return Split(system.axes[*chosen], *chosen, vertex[*chosen], box, open);
  // Only the solver's tolerance is at fault. Pin a value, so that tightening works the others out exactly.
  open.push_back(box);
  open.back().low[*chosen] = open.back().high[*chosen] = vertex[*chosen];
}

// Cuts a few ranges at random places, since vertices alone lead to few settings.
void Scatter(const RuleSystem& system, Rng& rng, std::vector<Box>& open) {
  for (const Index j : rng.Choose(system.size(), std::min<Index>(system.size(), 3))) {
    Box box = open.back();
    if (!system.Tighten(box) || box.low[j] == box.high[j] || system.axes[j].count() == kInfinity) continue;
    open.pop_back();
    Split(system.axes[j], j, std::lerp(box.low[j], box.high[j], rng.Uniform()), box, open);
  }
}

}  // namespace

Relaxation::Relaxation(const RuleSystem& system, Box frame)
    : frame_(std::move(frame)), simplex_(std::make_unique<ClpSimplex>()) {
  const Vector widths = frame_.high - frame_.low;
  std::vector<CoinBigIndex> starts = {0};
  std::vector<int> columns;
  std::vector<double> elements;
  std::vector<double> lower;
  std::vector<double> upper;
  for (const LinearRule& rule : system.rules) {
    double scale = 0;
    for (const auto& [j, coefficient] : rule.terms) scale = std::max(scale, std::abs(coefficient) * widths[j]);
    const SumRange sum(rule, frame_);
    if (scale == 0) continue;
    for (const auto& [j, coefficient] : rule.terms) {
      if (widths[j] == 0) continue;
      columns.push_back(j);
      elements.push_back(coefficient * widths[j] / scale);
    }
    starts.push_back(std::ssize(columns));
    // Limits are held to the sum's range: CLP has no infinity, and rounding may have put them just outside it.
    const double origin = rule.Sum(frame_.low);
    // In a frame that has all but shrunk to a point, that rounding is more than CLP's tolerance.
    const double noise = std::min(sum.least_noise, sum.most_noise) / 2;
    const double give = noise > kTolerance * scale ? noise : 0;
    lower.push_back((std::clamp(rule.min, sum.least, sum.most) - origin - give) / scale);
    upper.push_back((std::clamp(rule.max, sum.least, sum.most) - origin + give) / scale);
  }
  simplex_->setLogLevel(0);
  simplex_->scaling(0);
  simplex_->setPrimalTolerance(kTolerance);
  simplex_->setMaximumIterations(10'000);
  simplex_->resize(0, system.size());
  simplex_->addRows(std::ssize(lower), lower.data(), upper.data(), starts.data(), columns.data(), elements.data());
}

Relaxation::~Relaxation() = default;

std::optional<Vector> Relaxation::Minimise(const Vector& costs, const Box& box) {
  const Vector widths = frame_.high - frame_.low;
  if (simplex_->numberRows() == 0) return box.low;
  for (Index j = 0; j < widths.size(); ++j) {
    const auto share = [&](double value) { return widths[j] > 0 ? (value - frame_.low[j]) / widths[j] : 0; };
    simplex_->setColumnBounds(j, share(box.low[j]), share(box.high[j]));
    simplex_->setObjectiveCoefficient(j, costs[j]);
  }
  simplex_->dual();
  if (!simplex_->isProvenOptimal()) return std::nullopt;
  Vector vertex(widths.size());
  for (Index j = 0; j < widths.size(); ++j) {
    const double value = std::lerp(frame_.low[j], frame_.high[j], simplex_->primalColumnSolution()[j]);
    vertex[j] = std::clamp(value, box.low[j], box.high[j]);
  }
  return vertex;
}

Vector SpreadOfAPoint(const Vector& ranges, const Vector& values) {
  return kTolerance * ranges + 5e-11 * values.cwiseAbs();
}

SearchResult FindSetting(const RuleSystem& system, Rng* rng) {
  std::vector<Box> open = {system.Bounds()};
  if (!system.Tighten(open.back())) return {};
  Relaxation relaxation(system, open.back());
  const Vector costs = rng != nullptr ? Vector(rng->Normal(system.size(), 1)) : Vector::Zero(system.size());
  if (rng != nullptr) Scatter(system, *rng, open);

  bool first = true;
  for (Index nodes = NodeBudget(system) / (rng != nullptr ? 10 : 1); !open.empty(); --nodes) {
    if (nodes == 0) return {.gave_up = true};
    Box box = std::move(open.back());
    open.pop_back();
    const auto blocked = [&](const LinearRule& rule) { return !system.Obstacle(rule, box).empty(); };
    if (!system.Tighten(box) || std::ranges::any_of(system.rules, blocked)) continue;
    const std::optional<Vector> vertex = relaxation.Minimise(costs, box);
    if (!vertex) continue;
    std::optional<Vector> setting = RoundedIfRunnable(system, *vertex);
    if (!setting && std::exchange(first, false)) setting = RoundFromInside(system, box);
    if (setting) return {setting};
    Branch(system, box, *vertex, open);
  }
  return {};
}

}  // namespace sonde
