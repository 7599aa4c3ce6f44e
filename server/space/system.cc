#include "space/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

// Bounds can creep towards each other for ever, and small gains are not worth another round.
constexpr int kTighteningRounds = 20;
constexpr double kWorthwhileGain = 0.01;

// Bounds are rounded by this many times less than a rule forgives, so that their errors add up to no conflict.
constexpr double kMargin = 20;

// The share of a range that is gone. It counts for nothing once the range is so narrow that rounding would soon decide.
double Gain(double lost, double low, double high) {
  return high - low > 1e-6 * std::abs(low) || low == high ? lost / (lost + high - low) : 0;
}

// Each moves one end of a range inwards to `limit`, give or take `noise`, and returns the gain.
double LowerTheTop(const Axis& axis, double limit, double noise, double low, double& high) {
  if (limit + noise >= high) return 0;
  if (std::abs(limit) <= noise) limit = 0;
  const double lowered = limit - noise <= low ? low : std::min(axis.AtMost(limit + noise), axis.AtLeast(limit));
  const double before = std::exchange(high, std::max(low, lowered));
  return Gain(before - high, low, high);
}

double RaiseTheBottom(const Axis& axis, double limit, double noise, double& low, double high) {
  if (limit - noise <= low) return 0;
  if (std::abs(limit) <= noise) limit = 0;
  const double raised = limit + noise >= high ? high : std::max(axis.AtLeast(limit - noise), axis.AtMost(limit));
  const double before = std::exchange(low, std::min(high, raised));
  return Gain(low - before, low, high);
}

// The greatest number of which both are multiples, to rounding. It is tiny if they have none.
double CommonMeasure(double a, double b) {
  const double noise = 1e-9 * std::max(a, b);
  while (b > noise) a = std::exchange(b, std::abs(std::remainder(a, b)));
  return a;
}

}  // namespace

SumRange::SumRange(const LinearRule& rule, const Box& box) {
  for (const auto& [j, coefficient] : rule.terms) {
    const double at_low = coefficient * box.low[j];
    const double at_high = coefficient * box.high[j];
    least += std::min(at_low, at_high);
    most += std::max(at_low, at_high);
    least_noise += LinearRule::kRounding * std::abs(std::min(at_low, at_high));
    most_noise += LinearRule::kRounding * std::abs(std::max(at_low, at_high));
  }
}

Index RuleSystem::terms() const {
  Index count = 0;
  for (const LinearRule& rule : rules) count += std::ssize(rule.terms);
  return count;
}

Box RuleSystem::Bounds() const {
  Box box{Vector(size()), Vector(size())};
  for (Index j = 0; j < size(); ++j) {
    box.low[j] = axes[j].lowest();
    box.high[j] = axes[j].highest();
  }
  return box;
}

bool RuleSystem::Holds(const Vector& point) const {
  return std::ranges::all_of(rules, [&](const LinearRule& rule) { return rule.Holds(point); });
}

bool RuleSystem::Tighten(Box& box) const {
  double gain = 1;
  for (int round = 0; round < kTighteningRounds && gain > kWorthwhileGain; ++round) {
    gain = 0;
    for (const LinearRule& rule : rules) {
      const SumRange sum(rule, box);
      const double room_up = rule.max - sum.least;
      const double room_down = sum.most - rule.min;
      if (room_up < -sum.least_noise || room_down < -sum.most_noise) return false;
      for (const auto& [j, coefficient] : rule.terms) {
        const double low = box.low[j];
        const double high = box.high[j];
        const double size = std::abs(coefficient);
        std::pair up(room_up / size, (sum.least_noise + LinearRule::kRounding * room_up) / size / kMargin);
        std::pair down(room_down / size, (sum.most_noise + LinearRule::kRounding * room_down) / size / kMargin);
        if (coefficient < 0) std::swap(up, down);
        if (low < high) gain = std::max(gain, LowerTheTop(axes[j], low + up.first, up.second, low, box.high[j]));
        if (low == box.high[j]) continue;
        gain = std::max(gain, RaiseTheBottom(axes[j], high - down.first, down.second, box.low[j], box.high[j]));
      }
    }
  }
  return true;
}

std::string RuleSystem::Obstacle(const LinearRule& rule, const Box& box) const {
  const SumRange sum(rule, box);
  if (sum.least - sum.least_noise > rule.max) return fmt::format("the bounds make its sum at least {:.14g}", sum.least);
  if (sum.most + sum.most_noise < rule.min) return fmt::format("the bounds make its sum at most {:.14g}", sum.most);
  if (rule.min <= sum.least || rule.max >= sum.most) return "";

  double grain = 0;
  for (const auto& [j, coefficient] : rule.terms) {
    if (box.low[j] == box.high[j]) continue;
    if (axes[j].step() == 0) return "";
    // The gap above a zero need not be a step.
    for (const double gap : {axes[j].step(), axes[j].After(box.low[j]) - box.low[j]}) {
      grain = CommonMeasure(std::abs(coefficient) * gap, grain);
    }
  }
  // Past this, the grain's own rounding error would add up to a whole grain.
  if (std::max({sum.most - sum.least, sum.most, -sum.least}) > 1e5 * grain) return "";
  const double below = sum.least + grain * std::floor((rule.max - sum.least) / grain + 1e-3);
  if (below >= rule.min - 1e-3 * grain) return "";
  return fmt::format("the steps take its sum from {:.10g} straight to {:.10g}", below, below + grain);
}

}  // namespace sonde
