#include "space/samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

// Ranks, with ties sharing theirs.
Vector MidRanks(const Vector& values) {
  Vector sorted = values;
  std::sort(sorted.begin(), sorted.end());
  return values.unaryExpr([&](double value) {
    const auto [from, to] = std::equal_range(sorted.begin(), sorted.end(), value);
    return (to - sorted.begin()) - (to - from) / 2.0;
  });
}

Vector CentredToUnitLength(const Vector& values) {
  const Vector centred = values.array() - values.mean();
  return centred.normalized();
}

}  // namespace

absl::StatusOr<RawSamples> RawSamples::Create(const v1::SessionSpec& spec, const std::vector<Axis>& axes) {
  RawSamples samples;
  const auto draws = [&](Index column) -> auto& { return spec.parameters(column).distribution().samples().values(); };
  const auto field = [](Index column) { return fmt::format("spec.parameters[{}].distribution.samples", column); };
  Violations violations;
  for (Index j = 0; j < spec.parameters_size(); ++j) {
    if (draws(j).empty()) continue;
    samples.columns_.push_back(j);
    if (const int expected = draws(samples.columns_.front()).size(); draws(j).size() != expected) {
      violations.Add(field(j), fmt::format("has {} values, but an earlier parameter has {}; samples are drawn by "
                                           "whole rows, so all need equally many",
                                           draws(j).size(), expected));
    }
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_SPEC"));
  if (samples.columns_.empty()) return samples;

  const auto& first = draws(samples.columns_.front());
  Indices kept;
  for (int i = 0; i < first.size(); ++i) {
    const auto inside = [&](Index j) { return draws(j)[i] >= axes[j].lowest() && draws(j)[i] <= axes[j].highest(); };
    if (std::ranges::all_of(samples.columns_, inside)) kept.push_back(i);
  }
  if (kept.empty()) violations.Add(field(samples.columns_.front()), "no row of samples lies within all the bounds");
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_SPEC"));
  std::ranges::stable_sort(kept, {}, [&](Index i) { return first[i]; });
  samples.rows_.resize(std::ssize(kept), std::ssize(samples.columns_));
  for (Index k = 0; k < samples.rows_.cols(); ++k) {
    const Index j = samples.columns_[k];
    for (Index i = 0; i < samples.rows_.rows(); ++i) samples.rows_(i, k) = axes[j].Nearest(draws(j)[kept[i]]);
  }
  return samples;
}

Index RawSamples::RowAt(double probability) const {
  return std::min(static_cast<Index>(probability * rows_.rows()), rows_.rows() - 1);
}

std::optional<std::pair<Index, Index>> RawSamples::Dependent() const {
  if (rows_.cols() < 2) return std::nullopt;
  // Correlations of ranks find trends, and those of their distances from the middle find bends and funnels.
  Matrix features(rows_.rows(), 2 * rows_.cols());
  for (Index k = 0; k < rows_.cols(); ++k) {
    features.col(2 * k) = CentredToUnitLength(MidRanks(rows_.col(k)));
    features.col(2 * k + 1) = CentredToUnitLength(features.col(2 * k).cwiseAbs());
  }
  // Four standard errors, but a weak relation in very many rows is harmless, and a strong one in few is not.
  const double limit = std::clamp(4 / std::sqrt(rows_.rows()), 0.05, 0.9);
  for (Index a = 0; a < features.cols(); ++a) {
    for (Index b = a / 2 * 2 + 2; b < features.cols(); ++b) {
      if (std::abs(features.col(a).dot(features.col(b))) > limit) return std::pair(columns_[a / 2], columns_[b / 2]);
    }
  }
  return std::nullopt;
}

}  // namespace sonde
