#include "space/walk.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "space/search.h"

namespace sonde {
namespace {

// The relative error of one move, which is well below what a rule forgives.
constexpr double kMoveNoise = LinearRule::kRounding / 50;

// The decimal of a dozen digits that `value` is but for the rounding of numbers of this size, or else `value`.
double ShortDecimalNear(double value, double size) {
  const double power = std::pow(10.0, 11 - std::floor(std::log10(size)));
  const double decimal = std::round(value * power) / power;
  return std::abs(decimal - value) <= kMoveNoise * size ? decimal : value;
}

}  // namespace

Walk::Walk(RuleSystem system, const Vector& setting) : system_(std::move(system)) {
  Box box = system_.Bounds();
  system_.Tighten(box);
  std::erase_if(system_.rules, [&](const LinearRule& rule) {
    const SumRange sum(rule, box);
    return sum.least == sum.most || (sum.least > rule.min && sum.most < rule.max);
  });
  const Index size = system_.size();
  const Index variables = size + std::ssize(system_.rules);
  limits_ = {Vector(variables), Vector(variables)};
  limits_.low.head(size) = box.low;
  limits_.high.head(size) = box.high;
  inset_ = Vector::Zero(variables);
  for (Index v = size; v < variables; ++v) {
    const LinearRule& rule = system_.rules[v - size];
    limits_.low[v] = rule.min;
    limits_.high[v] = rule.max;
    const SumRange sum(rule, box);
    inset_[v] =
        std::min(sum.least_noise + sum.most_noise, (std::min(rule.max, sum.most) - std::max(rule.min, sum.least)) / 4) /
        8;
  }

  has_levels_ = std::ranges::any_of(system_.axes, [](const Axis& axis) { return axis.count() < kInfinity; });
  Vector centre;
  const Vector reach = Reach(setting, centre);
  Rng rng(0, 0, "walk");
  bases_ = system_.rules.empty() ? std::vector<Basis>(1) : ChooseBases(system_, box, reach, rng);
  for (Index j = 0; j < size; ++j) {
    centre[j] = system_.axes[j].Nearest(centre[j]);
    if (system_.rules.empty()) bases_.front().directions.push_back({{{j, 1}}, {{j, 1}}});
  }
  start_ = StateAt(system_.Holds(centre) ? centre : setting);
  for (int i = 0; i < 4; ++i) Forget(start_, rng);
}

Vector Walk::Reach(const Vector& setting, Vector& centre) const {
  const Index size = system_.size();
  const Box box{limits_.low.head(size), limits_.high.head(size)};
  const Vector widths = box.high - box.low;
  Relaxation relaxation(system_, box);
  Box seen{StateAt(setting), StateAt(setting)};
  centre = setting;
  int vertices = 1;
  const auto probe = [&](const Vector& costs) {
    for (const double sign : {-1, 1}) {
      const std::optional<Vector> vertex = relaxation.Minimise(sign * costs, box);
      if (!vertex) continue;
      const Vector state = StateAt(*vertex);
      seen = {seen.low.cwiseMin(state), seen.high.cwiseMax(state)};
      centre += (*vertex - centre) / ++vertices;
    }
  };

  // With very many rules the programs are slow, and what is not probed is taken to fill its range.
  Index probes = 3 + 300'000 / (system_.terms() + 1);
  Vector spans(inset_.size());
  Vector assumed = Vector::Zero(inset_.size());
  for (Index v = 0; v < spans.size(); ++v) {
    Vector costs = Vector::Zero(size);
    for (const auto& [j, rate] : v < size ? std::vector<LinearTerm>{{v, 1}} : system_.rules[v - size].terms) {
      costs[j] = rate * widths[j];
    }
    spans[v] = costs.cwiseAbs().sum();
    const double allowed = std::min(spans[v], limits_.high[v] - limits_.low[v]);
    // The parameters' extremes show most sums' ranges. A narrow one may be true, or chance.
    if (allowed == 0 || (v >= size && seen.high[v] - seen.low[v] > 1e-3 * spans[v])) continue;
    if (probes-- > 0) {
      probe(costs / spans[v]);
    } else {
      assumed[v] = allowed;
    }
  }
  const Vector reach = assumed.cwiseMax(seen.high - seen.low);
  return (reach.array() > SpreadOfAPoint(spans, seen.high).array()).select(reach, 0);
}

Vector Walk::StateAt(const Vector& setting) const {
  Vector state(inset_.size());
  state.head(setting.size()) = setting;
  Settle(state, {});
  return state;
}

void Walk::Settle(Vector& state, const Basis& basis) const {
  for (Index v = system_.size(); v < state.size(); ++v) {
    state[v] = std::clamp(system_.rules[v - system_.size()].Sum(state), limits_.low[v], limits_.high[v]);
  }
  for (const auto& [j, terms] : basis.followers) {
    double value = 0;
    double size = 0;
    for (const auto& [v, rate] : terms) {
      value += rate * state[v];
      size += std::abs(rate * state[v]);
    }
    state[j] = Land(j, has_levels_ ? ShortDecimalNear(value, size) : value, size).value_or(state[j]);
  }
}

void Walk::Finish(Vector& state) const {
  if (has_levels_) Settle(state, bases_.back());
}

std::optional<double> Walk::Land(Index column, double value, double size) const {
  const Axis& axis = system_.axes[column];
  const double from = value - kMoveNoise * size;
  const double to = value + kMoveNoise * size;
  if (!axis.has_gaps() && from > axis.lowest() && to < axis.highest()) return value;
  const double least = axis.AtLeast(from);
  const double most = axis.AtMost(to);
  if (least > most) return std::nullopt;
  return least == most || least > from ? least : most < to ? most : value;
}

std::pair<double, double> Walk::Chord(const Vector& state, const Direction& direction) const {
  const bool continuous = system_.axes[direction.drivers.front().column].count() == kInfinity;
  double back = -kInfinity;
  double forth = kInfinity;
  for (const auto& [v, rate] : direction.rates) {
    // Stepped moves may end exactly on a limit.
    const double inset = continuous ? inset_[v] : -kMoveNoise * std::abs(state[v]) - inset_[v] / 4;
    const double down = (limits_.low[v] + inset - state[v]) / rate;
    const double up = (limits_.high[v] - inset - state[v]) / rate;
    back = std::max(back, rate > 0 ? down : up);
    forth = std::min(forth, rate > 0 ? up : down);
  }
  return {std::min(back, 0.0), std::max(forth, 0.0)};
}

std::pair<double, double> Walk::Ends(const Vector& state, const Direction& direction, const LinearTerm& driver) const {
  const auto [j, rate] = driver;
  auto [back, forth] = Chord(state, direction);
  if (rate < 0) std::swap(back, forth);
  const auto end = [&](double change) {
    return Land(driver.column, state[driver.column] + change, std::abs(state[driver.column]) + std::abs(change));
  };
  const Axis& axis = system_.axes[j];
  const std::optional<double> low = end(rate * back);
  const std::optional<double> high = end(rate * forth);
  return {std::min(state[j], low ? *low : axis.AtLeast(state[j] + rate * back)),
          std::max(state[j], high ? *high : axis.AtMost(state[j] + rate * forth))};
}

template <typename Accept>
void Walk::Move(Vector& state, const Direction& direction, double distance, std::optional<LinearTerm> driven,
                Accept accept) const {
  if (distance == 0) return;
  std::array<double, limits::kParameters> next;  // NOLINT(*-member-init): filled as far as it is read
  std::size_t parameters = 0;
  double odds = 1;
  for (const auto& [j, rate] : direction.rates) {
    if (j >= system_.size()) break;
    if (driven && driven->column == j) {
      next[parameters++] = driven->coefficient;
      continue;
    }
    const auto landed = Land(j, state[j] + rate * distance, std::abs(state[j]) + std::abs(rate * distance));
    if (!landed) return;
    odds *= system_.axes[j].Odds(*landed, state[j]);
    next[parameters++] = *landed;
  }
  if (!accept(odds)) return;
  for (std::size_t k = 0; k < direction.rates.size(); ++k) {
    const auto& [v, rate] = direction.rates[k];
    state[v] = k < parameters ? next[k] : state[v] + rate * distance;
  }
}

void Walk::Step(Vector& state, const Direction& direction, const LinearTerm& driver, double quantile, Rng& rng) const {
  const auto accept = [&](double odds) { return odds >= 1 || quantile == 0 || quantile == 1 || rng.Uniform() < odds; };
  if (direction.stride > 0) {
    const auto [back, forth] = Chord(state, direction);
    const double first = std::ceil(back / direction.stride);
    const double last = std::floor(forth / direction.stride);
    const double strides = std::min(last, first + std::floor(quantile * (last - first + 1)));
    return Move(state, direction, strides * direction.stride, std::nullopt, accept);
  }
  const auto [low, high] = Ends(state, direction, driver);
  const double value = system_.axes[driver.column].Between(low, high, quantile);
  Move(state, direction, (value - state[driver.column]) / driver.coefficient, LinearTerm{driver.column, value}, accept);
}

void Walk::Sweep(Vector& state, Index turn, Rng& rng) const {
  const Basis& basis = bases_[turn % bases_.size()];
  for (const Direction& direction : basis.directions) {
    // The whole part of one draw picks the driver, and the rest is its quantile.
    const double draw = rng.Uniform() * direction.drivers.size();
    const auto pick = std::min(static_cast<std::size_t>(draw), direction.drivers.size() - 1);
    Step(state, direction, direction.drivers[pick], draw - pick, rng);
  }
  Settle(state, basis);
}

void Walk::Sweep(Vector& state, Index turn, const Vector& unit, Rng& rng) const {
  const Basis& basis = bases_[turn % bases_.size()];
  std::array<bool, limits::kParameters> used{};
  for (const Direction& direction : basis.directions) {
    const LinearTerm& driver = direction.drivers.front();
    Step(state, direction, driver, std::exchange(used[driver.column], true) ? rng.Uniform() : unit[driver.column], rng);
  }
  Settle(state, basis);
}

void Walk::Forget(Vector& state, Rng& rng) const {
  for (Index turn = 0; turn < std::ssize(bases_); ++turn) Sweep(state, turn, rng);
}

void Walk::Approach(Vector& state, const Vector& target, Rng& rng) const {
  const Index size = system_.size();
  Vector per_span(size);
  for (Index j = 0; j < size; ++j) per_span[j] = 1 / system_.axes[j].Span(target[j]);
  const Index most_turns = std::clamp<Index>(50'000 / (system_.terms() + 1), 1, 2 * std::ssize(bases_));
  double distance = kInfinity;
  for (Index turn = 0, idle = 0; turn < most_turns && idle < 3; ++turn) {
    const Basis& basis = bases_[turn % bases_.size()];
    for (const Direction& direction : basis.directions) {
      double slope = 0;
      double curvature = 0;
      for (const auto& [j, rate] : direction.rates) {
        if (j >= size) break;
        slope += rate * per_span[j] * (target[j] - state[j]) * per_span[j];
        curvature += std::pow(rate * per_span[j], 2);
      }
      const LinearTerm& driver = direction.drivers[rng.Below(std::ssize(direction.drivers))];
      // Parameters of vastly different sizes can overflow either sum.
      double best = std::isfinite(slope / curvature) ? slope / curvature : 0;
      if (direction.stride > 0) best = direction.stride * std::round(best / direction.stride);
      const auto [low, high] = Ends(state, direction, driver);
      const double now = state[driver.column];
      const double value = std::clamp(system_.axes[driver.column].Nearest(now + driver.coefficient * best), low, high);
      Move(state, direction, (value - now) / driver.coefficient, LinearTerm{driver.column, value},
           [](double) { return true; });
    }
    Settle(state, basis);
    const double before = std::exchange(distance, (state.head(size) - target).cwiseProduct(per_span).norm());
    idle = distance < 0.98 * before ? 0 : idle + 1;
  }
}

}  // namespace sonde
