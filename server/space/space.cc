#include "space/space.h"

#include <fmt/core.h>

#include <algorithm>

#include "space/parts.h"

namespace sonde {

Index Space::dimension() const { return std::ssize(parts_->names->parameters); }

const v1::Parameter& Space::parameter(Index column) const { return parts_->names->parameters[column]; }

std::optional<Index> Space::Find(const std::string& name) const {
  const auto found = parts_->names->columns.find(name);
  if (found == parts_->names->columns.end()) return std::nullopt;
  return found->second;
}

const std::vector<int>& Space::label_counts() const { return parts_->names->label_counts; }

const Matrix& Space::pool() const { return *parts_->pool; }

const std::vector<std::string>& Space::warnings() const { return parts_->warnings; }

std::string Space::Dependence() const {
  for (const LinearRule& rule : parts_->rules) {
    if (rule.terms.size() == 1) continue;
    return fmt::format("the {} {} ties the inputs together", rule.min == rule.max ? "mixture" : "constraint",
                       rule.text);
  }
  if (pool().rows() > 0) return "the inputs come from the rows of a pool";
  if (const auto pair = parts_->samples->Dependent()) {
    return fmt::format("the samples of {} and {} depend on each other", Quote(parameter(pair->first).name()),
                       Quote(parameter(pair->second).name()));
  }
  return "";
}

std::string Space::Objection(const RowVector& setting) const {
  for (Index j = 0; j < dimension(); ++j) {
    const Axis& axis = parts_->axes[j];
    if (!axis.Allows(setting[j])) return fmt::format("{} = {}", parameter(j).name(), axis.Objection(setting[j]));
  }
  for (const LinearRule& rule : parts_->rules) {
    if (!rule.Holds(setting))
      return fmt::format("the sum {:.15g} breaks the constraint {}", rule.Sum(setting), rule.text);
  }
  return "";
}

double Space::Overshoot(const RowVector& setting) const {
  double most = 0;
  for (Index j = 0; j < dimension(); ++j) {
    const Axis& axis = parts_->axes[j];
    const double inside = std::clamp(setting[j], axis.lowest(), axis.highest());
    if (inside != setting[j]) most = std::max(most, std::abs(axis.Encode(setting[j]) - axis.Encode(inside)));
  }
  for (const LinearRule& rule : parts_->rules) {
    if (rule.Holds(setting)) continue;
    double range = 0;
    for (const auto& [j, coefficient] : rule.terms) {
      range = std::max(range, std::abs(coefficient) * (parts_->axes[j].highest() - parts_->axes[j].lowest()));
    }
    most = std::max(most, std::max(rule.min - rule.Sum(setting), rule.Sum(setting) - rule.max) / range);
  }
  return most;
}

Indices Space::Parts::Runnable(const Matrix& settings) const {
  Indices kept;
  for (Index i = 0; i < settings.rows(); ++i) {
    const auto row = settings.row(i);
    bool runnable = std::ranges::all_of(rules, [&](const LinearRule& rule) { return rule.Holds(row); });
    for (Index j = 0; runnable && j < settings.cols(); ++j) runnable = axes[j].Allows(row[j]);
    if (runnable) kept.push_back(i);
  }
  return kept;
}

Matrix Space::Encode(const Matrix& settings) const {
  Matrix encoded = settings;
  for (Index j = 0; j < encoded.cols(); ++j) parts_->axes[j].Encode(encoded.col(j));
  return encoded;
}

Matrix Space::Decode(const Matrix& encoded) const {
  Matrix settings = encoded;
  for (Index j = 0; j < settings.cols(); ++j) {
    for (double& value : settings.col(j)) value = parts_->axes[j].Decode(value);
  }
  return settings;
}

Matrix Space::Quantiles(const Matrix& settings) const {
  Matrix quantiles = settings;
  for (Index j = 0; j < quantiles.cols(); ++j) parts_->axes[j].Quantile(quantiles.col(j));
  return quantiles;
}

Matrix Space::SquaredDistances(const Matrix& a, const Matrix& b) const {
  // Differences, not a Gram matrix, so that equal points are exactly 0 apart.
  Matrix distances = Matrix::Zero(a.rows(), b.rows());
  if (distances.size() == 0) return distances;
  const std::vector<int>& labels = label_counts();
  for (Index k = 0; k < b.rows(); ++k) {
    for (Index j = 0; j < a.cols(); ++j) {
      const auto squares = (a.col(j).array() - b(k, j)).square();
      if (labels[j] > 0) {
        distances.col(k).array() += squares.min(1.0);
      } else {
        distances.col(k).array() += squares;
      }
    }
  }
  return distances;
}

Matrix Space::Parts::InBox(Matrix unit, Tails tails) const {
  // Suggestions may lie between one parameter's samples, but several parameters' keep to their rows.
  const Indices& sampled = samples->columns();
  const bool by_row = sampled.size() > (tails == Tails::kCut ? 1U : 0U);
  const Vector picks = by_row ? unit.col(sampled.front()) : Vector();
  for (Index j = 0; j < unit.cols(); ++j) axes[j].At(unit.col(j), tails);
  for (Index k = 0; by_row && k < std::ssize(sampled); ++k) {
    if (axes[sampled[k]].fixed()) continue;
    for (Index i = 0; i < unit.rows(); ++i) unit(i, sampled[k]) = samples->rows()(samples->RowAt(picks[i]), k);
  }
  return unit;
}

Indices Space::Parts::Breaking(const Matrix& settings) const {
  Indices rows;
  for (Index i = 0; !rules.empty() && i < settings.rows(); ++i) {
    if (!std::ranges::all_of(rules, [&](const LinearRule& rule) { return rule.Holds(settings.row(i)); }))
      rows.push_back(i);
  }
  return rows;
}

Matrix Space::Parts::InRegion(const Matrix& unit, Tails tails, Rng& rng) const {
  Matrix settings = InBox(unit, tails);
  Indices open = Breaking(settings);
  // Drawing again is exact, and quick for as long as a fair share of the draws hit. The walk does the rest.
  const bool flat = std::ranges::any_of(rules, [](const LinearRule& rule) { return rule.min == rule.max; });
  for (Index tried = unit.rows(); !open.empty() && !flat && tried < 64 + 8 * (unit.rows() - std::ssize(open));) {
    const Matrix draws = InBox(rng.Uniform(std::ssize(open), unit.cols()), tails);
    tried += draws.rows();
    for (Index i = 0; i < draws.rows(); ++i) settings.row(open[i]) = draws.row(i);
    Indices missed = Breaking(draws);
    for (Index& row : missed) row = open[row];
    open = std::move(missed);
  }
  if (!open.empty()) region->Redraw(open, unit, settings, rng);
  return settings;
}

Matrix Space::Place(const Matrix& unit, Rng& rng) const { return parts_->InRegion(unit, Tails::kCut, rng); }

Matrix Space::Draw(const Matrix& unit, Rng& rng) const {
  if (pool().rows() == 0) return parts_->InRegion(unit, Tails::kKept, rng);
  Indices rows(unit.rows());
  for (Index i = 0; i < unit.rows(); ++i) rows[i] = std::min<Index>(unit(i, 0) * pool().rows(), pool().rows() - 1);
  return Rows(pool(), rows);
}

Matrix Space::Snap(const Matrix& settings, Rng& rng) const {
  Matrix snapped = settings;
  for (Index j = 0; j < snapped.cols(); ++j) {
    for (double& value : snapped.col(j)) value = parts_->axes[j].Nearest(value);
  }
  if (parts_->region) parts_->region->Repair(parts_->Breaking(snapped), snapped, rng);
  return snapped;
}

std::optional<Matrix> Space::Enumerate(Index limit) const {
  // The settings are a product of factors: the constrained parameters together, and each other one alone.
  std::vector<std::pair<Indices, Matrix>> factors;
  const Indices tied = parts_->region ? parts_->region->columns() : Indices();
  double count = 1;
  for (Index j = 0; j < dimension(); ++j) {
    if (std::ranges::count(tied, j) > 0) continue;
    count *= parts_->axes[j].count();
    if (count > limit) return std::nullopt;
    factors.emplace_back(Indices{j}, parts_->axes[j].Values());
  }
  if (parts_->region) {
    std::optional<Matrix> listed = parts_->region->Enumerate(limit / static_cast<Index>(count));
    if (!listed) return std::nullopt;
    count *= listed->rows();
    factors.emplace_back(tied, *std::move(listed));
  }
  Matrix settings(static_cast<Index>(count), dimension());
  Index run = settings.rows();
  for (const auto& [columns, values] : factors) {
    run /= values.rows();
    for (Index k = 0; k < values.cols(); ++k) {
      for (Index i = 0; i < settings.rows(); ++i) settings(i, columns[k]) = values(i / run % values.rows(), k);
    }
  }
  return settings;
}

Space::Quadrature Space::Marginal(Index column) const {
  const Axis& axis = parts_->axes[column];
  const Indices& sampled = parts_->samples->columns();
  Quadrature rule;
  if (const auto found = std::ranges::find(sampled, column); found != sampled.end() && !axis.fixed()) {
    rule.nodes = parts_->samples->rows().col(found - sampled.begin());
    rule.weights = Vector::Constant(rule.nodes.size(), 1.0 / rule.nodes.size());
  } else {
    std::tie(rule.nodes, rule.weights) = axis.Rule();
  }
  axis.Encode(rule.nodes);
  return rule;
}

}  // namespace sonde
