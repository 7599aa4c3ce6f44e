#include "space/basis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sonde {
namespace {

constexpr int kBases = 16;
constexpr int kLongestStride = 1000;

double PowerOfTwoNear(double size) { return size > 0 ? std::exp2(std::ilogb(size)) : 1; }

// followers = table × leaders, with each variable in units of its `scale`. Scaling by powers of two is exact.
struct Tableau {
  Tableau(const RuleSystem& system, const Box& box)
      : table(Matrix::Zero(std::ssize(system.rules), system.size())),
        scale(table.cols() + table.rows()),
        leaders(table.cols()),
        followers(table.rows()) {
    std::iota(leaders.begin(), leaders.end(), 0);
    std::iota(followers.begin(), followers.end(), table.cols());
    for (Index j = 0; j < table.cols(); ++j) scale[j] = PowerOfTwoNear(std::max(-box.low[j], box.high[j]));
    for (Index i = 0; i < table.rows(); ++i) {
      for (const auto& [j, coefficient] : system.rules[i].terms) table(i, j) = coefficient * scale[j];
      scale[followers[i]] = PowerOfTwoNear(table.row(i).cwiseAbs().maxCoeff());
      table.row(i) /= scale[followers[i]];
    }
  }

  double Rate(Index i, Index j) const { return table(i, j) * scale[followers[i]] / scale[leaders[j]]; }

  void Exchange(Index i, Index j) {
    const double pivot = table(i, j);
    const Vector column = table.col(j) / pivot;
    const RowVector row = table.row(i);
    for (Index k = 0; k < table.cols(); ++k) {
      for (Index r = 0; row[k] != 0 && r < table.rows(); ++r) {
        const double change = column[r] * row[k];
        // What cancels must become exactly 0, or a repeated equality would block every move.
        table(r, k) = std::abs(table(r, k) - change) > 1e-11 * std::abs(change) ? table(r, k) - change : 0;
      }
    }
    table.row(i) = -row / pivot;
    table.col(j) = column;
    table(i, j) = 1 / pivot;
    std::swap(followers[i], leaders[j]);
  }

  // Exchanges variables until no leader, in crossing its own width, moves a follower by much more than the follower's.
  // Each exchange raises the basis's volume, so this ends.
  void Balance(const Vector& widths) {
    for (Index exchanges = 0; exchanges < 4 * table.cols(); ++exchanges) {
      double best = 1.01;
      std::optional<std::pair<Index, Index>> pivot;
      Vector narrowness(table.rows());
      for (Index i = 0; i < table.rows(); ++i)
        narrowness[i] = 1 / std::max(widths[followers[i]] / scale[followers[i]], 1e-30);
      for (Index j = 0; j < table.cols(); ++j) {
        Index i = 0;
        const double gain =
            table.col(j).cwiseAbs().cwiseProduct(narrowness).maxCoeff(&i) * widths[leaders[j]] / scale[leaders[j]];
        if (gain > best) {
          best = gain;
          pivot = {i, j};
        }
      }
      if (!pivot) return;
      Exchange(pivot->first, pivot->second);
    }
  }

  Matrix table;
  Vector scale;
  Indices leaders;
  Indices followers;
};

// The distance along a direction from one level of a parameter to the next, or 0 if it has none.
double Coarseness(const Axis& axis, double rate) {
  return (axis.step() > 0 ? axis.step() : (axis.highest() - axis.lowest()) / axis.count()) / std::abs(rate);
}

// The least multiple of `coarsest` that is also whole in every other step, or 0 if that is itself.
std::optional<double> CommonStride(const RuleSystem& system, const std::vector<LinearTerm>& rates, double coarsest) {
  for (int multiple = 1; multiple <= kLongestStride; ++multiple) {
    const auto lands = [&](const LinearTerm& term) {
      if (term.column >= system.size() || system.axes[term.column].step() == 0) return true;
      const double steps = multiple * coarsest / Coarseness(system.axes[term.column], term.coefficient);
      return std::abs(steps - std::round(steps)) <= 1e-12 * steps;
    };
    if (std::ranges::all_of(rates, lands)) return multiple > 1 ? multiple * coarsest : 0;
  }
  return std::nullopt;
}

// Nothing if no distance along it keeps the steps.
std::optional<Direction> DirectionOf(const RuleSystem& system, const Tableau& tableau, Index j) {
  Direction direction{{{tableau.leaders[j], 1}}};
  for (Index i = 0; i < tableau.table.rows(); ++i) {
    if (tableau.table(i, j) != 0) direction.rates.push_back({tableau.followers[i], tableau.Rate(i, j)});
  }
  const auto sums = std::stable_partition(direction.rates.begin(), direction.rates.end(),
                                          [&](auto term) { return term.column < system.size(); });
  direction.drivers.assign(direction.rates.begin(), sums);
  const auto coarseness = [&](const LinearTerm& term) {
    return Coarseness(system.axes[term.column], term.coefficient);
  };
  double coarsest = 0;
  for (const LinearTerm& term : direction.drivers) coarsest = std::max(coarsest, coarseness(term));
  std::erase_if(direction.drivers, [&](const LinearTerm& term) { return coarseness(term) < coarsest * (1 - 1e-9); });
  if (coarsest > 0 && system.axes[direction.drivers.front().column].step() > 0) {
    const std::optional<double> stride = CommonStride(system, direction.rates, coarsest);
    if (!stride) return std::nullopt;
    direction.stride = *stride;
  }
  return direction;
}

bool IsWorkedOut(const RuleSystem& system, Index variable) {
  if (variable < system.size()) return system.axes[variable].count() == kInfinity;
  return system.rules[variable - system.size()].min < system.rules[variable - system.size()].max;
}

Basis BasisOf(const RuleSystem& system, const Tableau& tableau, const Vector& reach) {
  Basis basis;
  for (Index j = 0; j < tableau.table.cols(); ++j) {
    if (reach[tableau.leaders[j]] == 0) continue;
    std::optional<Direction> direction = DirectionOf(system, tableau, j);
    if (direction && !direction->drivers.empty()) basis.directions.push_back(*std::move(direction));
  }
  for (Index i = 0; i < tableau.table.rows(); ++i) {
    const Index follower = tableau.followers[i];
    if (follower >= system.size() || system.axes[follower].count() < kInfinity) continue;
    std::vector<LinearTerm>& terms = basis.followers.emplace_back(follower, std::vector<LinearTerm>()).second;
    for (Index j = 0; j < tableau.table.cols(); ++j) {
      if (tableau.table(i, j) != 0) terms.push_back({tableau.leaders[j], tableau.Rate(i, j)});
    }
  }
  return basis;
}

}  // namespace

std::vector<Basis> ChooseBases(const RuleSystem& system, const Box& box, const Vector& reach, Rng& rng) {
  const Tableau start(system, box);
  std::vector<Basis> bases;
  for (int b = 0; b < kBases; ++b) {
    Vector widths = reach;
    for (Index v = 0; v < widths.size(); ++v) {
      widths[v] *= std::exp(2 * rng.Uniform() - 1);
      // Of the variables that cannot move, those that were worked out should follow those that were given.
      if (reach[v] == 0 && IsWorkedOut(system, v)) widths[v] = (v < system.size() ? 1e-18 : 1e-22) * start.scale[v];
      // Half the bases slide along the rules' faces, and half let continuous parameters make up for stepped ones.
      if (v >= system.size() && b % 2 == 0) widths[v] *= 1e-2;
      if (v < system.size() && system.axes[v].count() < kInfinity && b % 4 >= 2) widths[v] *= 1e-6;
    }
    Tableau tableau = start;
    tableau.Balance(widths);
    Basis basis = BasisOf(system, tableau, reach);
    if (!basis.directions.empty() || b == kBases - 1) bases.push_back(std::move(basis));
  }
  return bases;
}

}  // namespace sonde
