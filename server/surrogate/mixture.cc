#include "surrogate/mixture.h"

namespace sonde {

Prediction MixPredictions(const Block& block, const std::vector<Prediction>& parts) {
  if (parts.size() == 1) return parts[0];
  const Matrix zeros = Matrix::Zero(parts[0].mean.rows(), parts[0].mean.cols());
  Prediction mixed{zeros, zeros};
  for (std::size_t m = 0; m < parts.size(); ++m) mixed.mean += block.parts[m].weight * parts[m].mean;
  for (std::size_t m = 0; m < parts.size(); ++m) {
    mixed.variance += block.parts[m].weight * (parts[m].variance + (parts[m].mean - mixed.mean).cwiseAbs2());
  }
  return mixed;
}

Prediction PredictionOf(const Member& member, const Member::Projection& projection) {
  return {projection.mean, projection.variance * member.column_variances().transpose()};
}

Matrix Disagreement(const Block& block, const std::vector<Member::Projection>& parts, const Indices& columns) {
  const Index count = std::ssize(parts);
  Matrix spread(parts[0].mean.rows(), count * std::ssize(columns));
  Index next = 0;
  for (const Index column : columns) {
    Vector mean = Vector::Zero(spread.rows());
    for (Index m = 0; m < count; ++m) mean += block.parts[m].weight * parts[m].mean.col(column);
    for (Index m = 0; m < count; ++m) {
      spread.col(next++) = std::sqrt(block.parts[m].weight / columns.size()) * (parts[m].mean.col(column) - mean);
    }
  }
  return spread;
}

}  // namespace sonde
