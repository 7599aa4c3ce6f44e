#include "sheets/mixture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "sheets/cells.h"

namespace sonde::sheets {
namespace {

using Columns = std::vector<std::vector<double>>;

constexpr std::size_t kFewestMixtureRows = 4;  // fewer add up by chance
constexpr std::size_t kMostForAllSubsets = 16;

std::optional<Mixture> AsMixture(const Columns& columns, const std::vector<int>& members) {
  const auto sum_of = [&](std::size_t row) {
    double sum = 0;
    for (const int member : members) sum += columns[member][row];
    return sum;
  };
  Mixture mixture{.total = sum_of(0)};
  double tolerance = 1e-9 * mixture.total;
  for (const double whole : {1.0, 100.0}) {
    if (std::abs(mixture.total - whole) > 0.0101 * whole) continue;
    mixture.total = whole;
    tolerance = 0.0101 * whole;
  }
  for (std::size_t row = 0; row < columns[members[0]].size(); ++row) {
    mixture.deviation = std::max(mixture.deviation, std::abs(sum_of(row) - mixture.total));
    if (mixture.deviation > tolerance) return std::nullopt;
  }
  // A column that varies no more than the rounding does is along for the ride.
  for (const int member : members) {
    const auto [least, greatest] = std::ranges::minmax(columns[member]);
    if (greatest - least <= 4 * mixture.deviation) return std::nullopt;
  }
  mixture.members = members;
  mixture.total = ParseNumber(fmt::format("{:.9g}", mixture.total), '.').value_or(mixture.total);
  return mixture;
}

// Every subset of two or more or, among too many, every run of neighbours.
std::vector<std::vector<int>> Subsets(const std::vector<int>& candidates) {
  std::vector<std::vector<int>> subsets;
  if (candidates.size() > kMostForAllSubsets) {
    for (auto first = candidates.begin(); first != candidates.end(); ++first) {
      for (auto last = first + 1; last != candidates.end(); ++last) subsets.emplace_back(first, last + 1);
    }
    return subsets;
  }
  for (unsigned mask = 1; mask < 1U << candidates.size(); ++mask) {
    std::vector<int> subset;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if ((mask >> i & 1U) != 0) subset.push_back(candidates[i]);
    }
    if (subset.size() > 1) subsets.push_back(std::move(subset));
  }
  return subsets;
}

}  // namespace

std::optional<Mixture> FindMixture(const Columns& columns) {
  std::vector<int> candidates;
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (columns[i].size() >= kFewestMixtureRows && std::ranges::min(columns[i]) >= 0) candidates.push_back(i);
  }
  // The closest fit, so that no trace ingredient is left out; then the smallest, since two mixtures add up too.
  const auto rank = [](const Mixture& mixture) {
    return std::pair(std::round(1e9 * mixture.deviation / mixture.total), mixture.members.size());
  };
  std::optional<Mixture> best;
  for (const std::vector<int>& members : Subsets(candidates)) {
    std::optional<Mixture> mixture = AsMixture(columns, members);
    if (mixture && (!best || rank(*mixture) < rank(*best))) best = std::move(mixture);
  }
  return best;
}

}  // namespace sonde::sheets
