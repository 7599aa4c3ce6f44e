#include "analysis/realisations.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/responses.h"
#include "numeric/linalg.h"

namespace sonde {

Matrix DrawInputs(const Space& space, Index count, Rng& rng) {
  return space.Encode(space.Draw(Sobol(count, space.dimension(), rng.Bits()), rng));
}

std::vector<Indices> GroupByBlock(const Posterior& posterior, const Indices& outputs) {
  std::map<const Block*, Indices> by_block;
  for (const Index output : outputs) by_block[&posterior.block_of(output)].push_back(output);
  std::vector<Indices> groups;
  groups.reserve(by_block.size());
  for (auto& [block, group] : by_block) groups.push_back(std::move(group));
  return groups;
}

Realisations::Realisations(const Campaign& campaign, const Posterior& posterior, Indices group, Rng& rng)
    : posterior_(posterior),
      group_(std::move(group)),
      work_(campaign.work),
      anchors_(DrawInputs(campaign.space, 128, rng)) {
  const Matrix variance = posterior.Predict(anchors_, work_, group_).variance;
  double greatest = -1;
  for (Index k = 0; k < std::ssize(group_); ++k) {
    const double doubt = std::sqrt(variance.col(k).sum()) / posterior.scale()[group_[k]];
    if (doubt <= greatest) continue;
    greatest = doubt;
    typical_ = group_[k];
  }
  const auto [values, vectors] =
      SymmetricEigensystem(posterior.Covariance(typical_, anchors_, anchors_).unaryExpr(&Finite));
  const Index rank = (values.array() > 1e-8 * std::max(values.maxCoeff(), 0.0)).count();
  whitening_ = vectors.rightCols(rank) * values.tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  normals_ = rng.Normal(rank, kCount);
  normals_.rightCols(kCount / 2) = -normals_.leftCols(kCount / 2);
}

Realisations::Values Realisations::At(const Matrix& x) const {
  Prediction prediction = posterior_.Predict(x, work_, group_);
  Values values{std::move(prediction.mean), prediction.variance.cwiseSqrt(), Matrix(x.rows(), kCount)};
  work_.ForBlocks(x.rows(), 512, [&](Index start, Index count) {
    const Matrix features = posterior_.Covariance(typical_, x.middleRows(start, count), anchors_) * whitening_;
    const Vector stretch = features.rowwise().norm().cwiseMax(1e-300).cwiseInverse();
    values.deviations.middleRows(start, count) = stretch.asDiagonal() * Matrix(features * normals_);
  });
  return values;
}

Matrix Realisations::Values::Of(Index member) const {
  Matrix functions(deviations.rows(), 1 + kCount);
  functions.col(0) = mean.col(member);
  for (Index s = 0; s < kCount; ++s) {
    functions.col(1 + s) = functions.col(0) + stddev.col(member).cwiseProduct(deviations.col(s));
  }
  return functions;
}

double Quantile(const Vector& sorted, double probability) {
  const double place = std::clamp(probability * sorted.size() - 0.5, 0.0, sorted.size() - 1.0);
  const auto below = static_cast<Index>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - below);
}

Vector Sorted(Vector values) {
  std::transform(values.data(), values.data() + values.size(), values.data(), Finite);
  std::sort(values.data(), values.data() + values.size());
  return values;
}

v1::Estimate WithInterval(double value, const Vector& by_function, double least, double most) {
  const Vector shifts = Sorted(by_function.tail(by_function.size() - 1).array() - by_function[0]);
  const auto shifted = [&](double shift) { return std::clamp(Finite(value + shift), least, most); };
  v1::Estimate estimate;
  estimate.set_value(shifted(0));
  estimate.set_lower(shifted(std::min(Quantile(shifts, 0.025), 0.0)));
  estimate.set_upper(shifted(std::max(Quantile(shifts, 0.975), 0.0)));
  return estimate;
}

}  // namespace sonde
