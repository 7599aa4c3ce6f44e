#include "surrogate/posterior.h"

#include <numeric>

#include "surrogate/mixture.h"

namespace sonde {
namespace {

// Points at a time: enough for fast matrix products, and few enough to stay in the cache.
constexpr Index kPointsPerTask = 256;

std::vector<Member::Projection> ProjectAll(const Block& block, const Matrix& x) {
  std::vector<Member::Projection> projections;
  projections.reserve(block.parts.size());
  for (Index m = 0; m < std::ssize(block.parts); ++m) projections.push_back(ProjectPart(block, m, x));
  return projections;
}

}  // namespace

Posterior::Posterior(std::shared_ptr<const Data> data, std::vector<Block> blocks)
    : data_(std::move(data)),
      blocks_(std::move(blocks)),
      places_(outputs()),
      scale_(Vector::Ones(outputs())),
      noise_(Vector::Zero(outputs())) {
  for (Index b = 0; b < std::ssize(blocks_); ++b) {
    const Block& block = blocks_[b];
    Vector noise = Vector::Zero(block.scale.size());
    for (const Block::Part& part : block.parts) {
      noise += part.weight * part.member->noise() * part.member->column_variances();
    }
    for (Index k = 0; k < noise.size(); ++k) {
      places_[block.outputs[k]] = {b, k};
      scale_[block.outputs[k]] = block.scale[k];
      noise_[block.outputs[k]] = noise[k] * block.scale[k] * block.scale[k];
    }
  }
}

Prediction Posterior::Evaluate(const Matrix& x, const Work& work, Indices outputs, bool with_variance) const {
  if (outputs.empty()) {
    outputs.resize(this->outputs());
    std::iota(outputs.begin(), outputs.end(), 0);
  }
  const Index count = std::ssize(outputs);
  Prediction all{Matrix::Zero(x.rows(), count), Matrix::Zero(x.rows(), with_variance ? count : 0)};
  std::vector<Indices> wanted(blocks_.size());
  for (Index k = 0; k < count; ++k) {
    if (known(outputs[k])) wanted[places_[outputs[k]].block].push_back(k);
  }
  work.ForBlocks(x.rows(), kPointsPerTask, [&](Index first, Index rows) {
    const Matrix points = x.middleRows(first, rows);
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      if (wanted[b].empty()) continue;
      const Block& block = blocks_[b];
      Prediction mixed;
      if (with_variance) {
        mixed = MixProjections(block, ProjectAll(block, points));
      } else {
        mixed.mean = Matrix::Zero(rows, block.scale.size());
        for (const Block::Part& part : block.parts) mixed.mean += part.weight * part.member->Mean(points);
      }
      for (const Index k : wanted[b]) {
        const Index column = places_[outputs[k]].column;
        const double scale = block.scale[column];
        all.mean.col(k).segment(first, rows) = block.offset[column] + scale * mixed.mean.col(column).array();
        if (with_variance) all.variance.col(k).segment(first, rows) = scale * scale * mixed.variance.col(column);
      }
      work.Check();
    }
  });
  return all;
}

Prediction Posterior::Predict(const Matrix& x, const Work& work, const Indices& outputs) const {
  return Evaluate(x, work, outputs, true);
}

Matrix Posterior::Mean(const Matrix& x, const Work& work, const Indices& outputs) const {
  return Evaluate(x, work, outputs, false).mean;
}

Matrix Posterior::Covariance(Index output, const Matrix& a, const Matrix& b) const {
  const Block& block = block_of(output);
  const Index column = places_[output].column;
  const auto left = ProjectAll(block, a);
  const auto right = ProjectAll(block, b);
  Matrix covariance = Disagreement(block, left, {column}) * Disagreement(block, right, {column}).transpose();
  const std::vector<double> shares = LeaderShares(block);
  for (std::size_t m = 0; m < shares.size(); ++m) {
    const Member& member = *block.parts[m].member;
    covariance += shares[m] * member.column_variances()[column] * member.Covariance(left[m], right[m]);
  }
  return scale_[output] * scale_[output] * covariance;
}

Matrix Posterior::PriorCovariance(Index output, const Matrix& a, const Matrix& b) const {
  Matrix covariance = Matrix::Zero(a.rows(), b.rows());
  for (const Block::Part& part : block_of(output).parts) {
    const double share = part.weight * part.member->column_variances()[places_[output].column];
    covariance += share * part.member->PriorCovariance(a, b);
  }
  return scale_[output] * scale_[output] * covariance;
}

Posterior Posterior::Hypothesis(Index output, Index part, double level) const {
  Block block = block_of(output);
  const Index column = places_[output].column;
  Block::Part alone = block.parts[part];
  alone.weight = 1;
  if (auto straight = alone.member->Straightened((level - block.offset[column]) / block.scale[column])) {
    alone.member = std::move(straight);
  }
  block.parts = {std::move(alone)};
  return {data_, {std::move(block)}};
}

Prediction Posterior::LeaveOneOut() const {
  const Matrix absent = Matrix::Constant(data_->y.rows(), outputs(), kAbsent);
  Prediction all{absent, absent};
  for (const Block& block : blocks_) {
    std::vector<Prediction> parts;
    for (const Block::Part& part : block.parts) parts.push_back(part.member->LeaveOneOut());
    Prediction mixed = MixPredictions(block, parts);
    // Other members were tuned to excuse a slip, so only the one that ignored it predicts it honestly.
    for (const Block::Part& part : block.parts) {
      if (part.slips.empty()) continue;
      const Member::Projection there = part.member->Project(Rows(Rows(data_->x, block.rows), part.slips));
      mixed.mean(part.slips, 0) = there.mean.col(0);
      mixed.variance(part.slips, 0) = there.variance.array() + part.member->noise();
    }
    for (Index k = 0; k < block.scale.size(); ++k) {
      const Index output = block.outputs[k];
      for (Index i = 0; i < mixed.mean.rows(); ++i) {
        all.mean(block.rows[i], output) = block.offset[k] + block.scale[k] * mixed.mean(i, k);
        all.variance(block.rows[i], output) = block.scale[k] * block.scale[k] * mixed.variance(i, k);
      }
      // Wild values were left out to begin with.
      for (Index row = 0; row < absent.rows(); ++row) {
        if (std::isnan(data_->y(row, output)) || !std::isnan(all.mean(row, output))) continue;
        const Prediction there = Predict(data_->x.row(row), Work(), {output});
        all.mean(row, output) = there.mean(0);
        all.variance(row, output) = there.variance(0) + noise_[output];
      }
    }
  }
  return all;
}

}  // namespace sonde
