#include "analysis/map_error.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "numeric/linalg.h"

namespace sonde {
namespace {

constexpr double kClaimMargin = 1.75;
constexpr double kSeenMargin = 1.25;
constexpr Index kLeastReplicates = 5;

}  // namespace

double ProvenNoise(const Record& record) {
  absl::flat_hash_map<double, double> latest;
  double squares = 0;
  Index replicates = 0;
  for (Index i = 0; i < record.measured.size(); ++i) {
    const auto [earlier, first] = latest.try_emplace(record.settings[i], record.measured[i]);
    squares += std::pow(record.measured[i] - std::exchange(earlier->second, record.measured[i]), 2) / 2;
    replicates += first ? 0 : 1;
  }
  if (replicates >= kLeastReplicates) return squares / replicates;
  return record.error_bars.unaryExpr([](double bar) { return std::isnan(bar) ? 0 : bar * bar; }).mean();
}

ErrorBound BoundMapError(const Record& record, const Claim& claim) {
  const Index count = record.measured.size();
  const Index recent = std::min(count, std::max<Index>(10, count / 4));
  const Vector predicted = record.foreseen.array().isNaN().select(record.left_out, record.foreseen);
  const double seen = (record.measured - predicted).tail(recent).squaredNorm() / recent - claim.noise;
  const double doubted = claim.resolves_detail ? 0 : std::max(0.0, claim.noise - ProvenNoise(record));
  const double variance = std::max(kClaimMargin * kClaimMargin * claim.variance, kSeenMargin * kSeenMargin * seen);
  const double bound = std::sqrt(variance + doubted);
  return {std::isnan(bound) ? kInfinity : bound, std::sqrt(doubted)};
}

bool SpansInputs(Matrix results, Matrix draws, const std::vector<int>& label_counts) {
  for (Index j = 0; j < draws.cols(); ++j) {
    if (label_counts[j] == 0) continue;
    const absl::flat_hash_set<double> tried(results.col(j).begin(), results.col(j).end());
    const auto untried =
        std::count_if(draws.col(j).begin(), draws.col(j).end(), [&](double label) { return !tried.contains(label); });
    if (20 * untried > draws.rows()) return false;
    results.col(j).setZero();
    draws.col(j).setZero();
  }
  const auto covariance = [](const Matrix& points) -> Matrix {
    return Gram(points.rowwise() - points.colwise().mean()) / points.rows();
  };
  const Matrix wanted = covariance(draws);
  const Matrix surplus = covariance(results) - wanted / 9;
  // The margin excuses directions that a constraint has all but closed.
  return SymmetricEigensystem(surplus).values[0] >= -1e-4 * wanted.diagonal().maxCoeff();
}

}  // namespace sonde
