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

std::vector<double> LeaderShares(const Block& block) {
  constexpr std::size_t kMostLeaders = 4;
  constexpr double kEnoughWeight = 2.0 / 3;
  std::vector<double> shares;
  double total = 0;
  for (const Block::Part& part : block.parts) {
    if (total >= kEnoughWeight || shares.size() == kMostLeaders) break;
    shares.push_back(part.weight);
    total += part.weight;
  }
  for (double& share : shares) share /= total;
  return shares;
}

Member::Projection ProjectPart(const Block& block, Index part, const Matrix& x) {
  const Member& member = *block.parts[part].member;
  return part < std::ssize(LeaderShares(block)) ? member.Project(x) : Member::Projection{.mean = member.Mean(x)};
}

Prediction MixProjections(const Block& block, const std::vector<Member::Projection>& parts) {
  const std::vector<double> shares = LeaderShares(block);
  Matrix variance = Matrix::Zero(parts[0].mean.rows(), parts[0].mean.cols());
  for (std::size_t m = 0; m < shares.size(); ++m) {
    variance.noalias() += shares[m] * parts[m].variance * block.parts[m].member->column_variances().transpose();
  }
  std::vector<Prediction> predictions;
  predictions.reserve(parts.size());
  for (const Member::Projection& part : parts) predictions.push_back({part.mean, variance});
  return MixPredictions(block, predictions);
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
