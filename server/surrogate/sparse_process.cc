// f(x) = φ(x)ᵀw + r(x), where φ is the whitened covariance with the inducing points and w is standard normal. The
// remainder r keeps its true covariance within a leaf, and is independent between leaves. Whitening a leaf's
// observations by the factor L of r plus noise leaves a plain linear regression for w, with design V = L⁻¹Φ.
#include <map>
#include <numeric>
#include <optional>

#include "numeric/linalg.h"
#include "numeric/random.h"
#include "surrogate/growing_factor.h"
#include "surrogate/partition.h"
#include "surrogate/process.h"

namespace sonde {
namespace {

// Larger than an exact process's, since the remainder's covariance is a small difference of large ones.
constexpr double kSparseJitter = 1e-9;
constexpr Index kLeavesPerTask = 8;

struct Leaf {
  Indices rows;  // among all observations
  Observations observations;
  Matrix features;
  GrowingFactor factor;
  Matrix design;
  Matrix whitened;  // L⁻¹z
};

Observations Pick(const Observations& all, const Indices& rows) {
  return {Rows(all.x, rows), Rows(all.z, rows), all.noise(rows)};
}

// How far the process moves, in its prior, for a unit step along each input.
Vector Relevance(const Covariances& covariances, const Matrix& sample, const Inputs& inputs) {
  const Matrix here = covariances.Embed(sample);
  Vector relevance(sample.cols());
  for (Index j = 0; j < sample.cols(); ++j) {
    const double step = inputs[j] > 0 ? 1 : 0.02;
    Matrix moved = sample;
    moved.col(j).array() += step;
    const Matrix there = covariances.Embed(moved);
    const Vector gap =
        covariances.Diagonal(here) + covariances.Diagonal(there) - 2 * covariances(here, there).diagonal();
    relevance[j] = std::sqrt(std::abs(gap.mean())) / step;
  }
  return relevance;
}

// The features of those points of a sample that a pivoted factorisation takes first.
Matrix ChooseInducing(const Covariances& covariances, const Observations& all, Index most) {
  const Index n = all.x.rows();
  const Matrix features = covariances.Embed(Rows(all.x, Rng(n).Choose(n, std::min(n, 3 * most))));
  Indices rows = Pivots(covariances(features, features), 10 * kSparseJitter * covariances.Diagonal(features).mean());
  rows.resize(std::clamp<Index>(std::ssize(rows), 1, most));
  return Rows(features, rows);
}

class Sparse final : public Process {
 public:
  Sparse(Covariances covariances, const Observations& all, const Inputs& inputs, Index inducing, Index leaf_rows,
         const Work& work)
      : covariances_(std::move(covariances)),
        inducing_(ChooseInducing(covariances_, all, inducing)),
        inducing_factor_(covariances_(inducing_, inducing_)),
        leaf_rows_(leaf_rows),
        partition_(Relevance(covariances_, all.x.topRows(std::min<Index>(32, all.x.rows())), inputs)),
        rows_(all.x.rows()),
        precision_(Matrix::Identity(inducing_.rows(), inducing_.rows())),
        pull_(Matrix::Zero(inducing_.rows(), all.z.cols())) {
    Indices rows(rows_);
    std::iota(rows.begin(), rows.end(), 0);
    Plant(0, all, rows, work);
    Solve();
  }

  std::unique_ptr<const Process> Extend(const Observations& more, const Work& work) const override {
    auto next = std::make_unique<Sparse>(*this);
    for (Index i = 0; i < more.x.rows(); ++i) {
      work.Check();
      next->Append(Pick(more, {i}), work);
    }
    next->Solve();
    return next;
  }

  Matrix Mean(const Matrix& x) const override {
    const Matrix features = covariances_.Embed(x);
    const Matrix trend = Trend(features);
    Matrix mean = trend * weights_;
    for (const auto& [cell, rows] : ByCell(x)) {
      const Leaf& leaf = *leaves_[cell];
      const Matrix local = Local(leaf, Rows(features, rows), Rows(trend, rows));
      mean(rows, Eigen::all) += local * (leaf.whitened - leaf.design * weights_);
    }
    return mean;
  }

  // Its features are what is left of φ, whitened by w's posterior; φ; and the local part, padded.
  Projection Project(const Matrix& x) const override {
    const Index m = inducing_.rows();
    const Matrix features = covariances_.Embed(x);
    const Matrix trend = Trend(features);
    const Vector prior = covariances_.Diagonal(features);
    Projection projection{x, Matrix(x.rows(), pull_.cols()), prior - RowSquares(trend),
                          Matrix::Zero(x.rows(), 2 * m + 2 * leaf_rows_)};
    Matrix left = trend;
    for (const auto& [cell, rows] : ByCell(x)) {
      const Leaf& leaf = *leaves_[cell];
      const Matrix local = Local(leaf, Rows(features, rows), Rows(trend, rows));
      left(rows, Eigen::all) -= local * leaf.design;
      projection.mean(rows, Eigen::all) = local * leaf.whitened;
      projection.variance(rows) -= RowSquares(local);
      projection.features(rows, Eigen::seqN(2 * m, local.cols())) = local;
    }
    projection.mean += left * weights_;
    projection.features.leftCols(m) = posterior_->WhitenRows(std::move(left));
    projection.features.middleCols(m, m) = trend;
    projection.variance = projection.variance.cwiseMax(kJitter * prior) + RowSquares(projection.features.leftCols(m));
    return projection;
  }

  Matrix Covariance(const Projection& a, const Projection& b) const override {
    const Index m = inducing_.rows();
    Matrix covariance = a.features.leftCols(m) * b.features.leftCols(m).transpose();
    const auto others = ByCell(b.x);
    for (const auto& [cell, rows] : ByCell(a.x)) {
      if (!others.contains(cell)) continue;
      const Indices& columns = others.at(cell);
      const auto explained = Eigen::seqN(m, m + leaves_[cell]->factor.size());
      covariance(rows, columns) +=
          covariances_(covariances_.Embed(Rows(a.x, rows)), covariances_.Embed(Rows(b.x, columns))) -
          Matrix(a.features(rows, explained)) * Matrix(b.features(columns, explained)).transpose();
    }
    return covariance;
  }

  Residuals LeaveOneOut() const override {
    Residuals all{Matrix(rows_, pull_.cols()), Vector(rows_)};
    for (const auto& leaf : leaves_) {
      const Vector& own = leaf->factor.inverse_diagonal();
      const Vector shared = RowSquares(posterior_->WhitenRows(leaf->factor.TransposeTimes(leaf->design)));
      const Vector variance = (own - shared).cwiseMax(1e-12 * own).cwiseInverse();
      all.variance(leaf->rows) = variance;
      all.residual(leaf->rows, Eigen::all) =
          variance.asDiagonal() * leaf->factor.TransposeTimes(leaf->whitened - leaf->design * weights_);
    }
    return all;
  }

  Vector misfit() const override {
    Vector sum = -pull_.cwiseProduct(weights_).colwise().sum();
    for (const auto& leaf : leaves_) sum += leaf->whitened.colwise().squaredNorm();
    return sum.cwiseMax(0);
  }

  double log_determinant() const override {
    double sum = posterior_->log_determinant();
    for (const auto& leaf : leaves_) sum += leaf->factor.log_determinant();
    return sum;
  }

  std::size_t bytes() const override {
    return sizeof(double) * (rows_ * (inducing_.rows() + inducing_.cols() + leaf_rows_) + 3 * precision_.size());
  }

 private:
  Matrix Trend(const Matrix& features) const { return inducing_factor_.WhitenRows(covariances_(features, inducing_)); }

  // The remainder's whitened covariance with a leaf's observations.
  Matrix Local(const Leaf& leaf, const Matrix& features, const Matrix& trend) const {
    return leaf.factor.WhitenRows(covariances_(features, leaf.features)) - trend * leaf.design.transpose();
  }

  std::map<Index, Indices> ByCell(const Matrix& x) const {
    std::map<Index, Indices> cells;
    for (Index i = 0; i < x.rows(); ++i) cells[partition_.CellOf(x, i)].push_back(i);
    return cells;
  }

  std::shared_ptr<const Leaf> MakeLeaf(Observations observations, Indices rows) const {
    Matrix features = covariances_.Embed(observations.x);
    const Matrix trend = Trend(features).transpose();
    Matrix remainder = covariances_(features, features);
    remainder.diagonal() = (1 + kSparseJitter) * remainder.diagonal() + observations.noise;
    GrowingFactor factor(remainder - Gram(trend));
    Matrix design = factor.WhitenRows(trend).transpose();
    Matrix whitened = factor.WhitenRows(observations.z.transpose()).transpose();
    return std::make_shared<Leaf>(Leaf{std::move(rows), std::move(observations), std::move(features), std::move(factor),
                                       std::move(design), std::move(whitened)});
  }

  // Divides a cell's observations among leaves, and adds them to the regression in a fixed order.
  void Plant(Index cell, const Observations& observations, const Indices& rows, const Work& work) {
    const std::vector<Indices> cells = partition_.Divide(cell, observations.x, leaf_rows_);
    leaves_.resize(cells.size());
    for (Index first = 0; first < std::ssize(cells); first += kLeavesPerTask) {
      std::vector<Matrix> grams(std::min(kLeavesPerTask, std::ssize(cells) - first));
      work.ForEach(std::ssize(grams), [&](Index k) {
        Indices own = cells[first + k];
        if (own.empty()) return;
        Observations picked = Pick(observations, own);
        for (Index& row : own) row = rows[row];
        leaves_[first + k] = MakeLeaf(std::move(picked), std::move(own));
        grams[k] = Gram(leaves_[first + k]->design);
      });
      for (Index k = 0; k < std::ssize(grams); ++k) {
        if (grams[k].size() == 0) continue;
        precision_ += grams[k];
        pull_ += leaves_[first + k]->design.transpose() * leaves_[first + k]->whitened;
      }
    }
  }

  void Append(const Observations& one, const Work& work) {
    const Index cell = partition_.CellOf(one.x, 0);
    const Leaf& old = *leaves_[cell];
    const Matrix point = covariances_.Embed(one.x);
    const Vector trend = inducing_factor_.Whiten(covariances_(inducing_, point));
    const Vector local = old.factor.Whiten(covariances_(old.features, point)) - old.design * trend;
    const double prior = covariances_.Diagonal(point)[0];
    const double unexplained =
        std::max(prior - trend.squaredNorm() - local.squaredNorm(), 0.0) + one.noise[0] + kSparseJitter * prior;
    const Vector design = (trend - old.design.transpose() * local) / std::sqrt(unexplained);
    const RowVector whitened = (one.z - local.transpose() * old.whitened) / std::sqrt(unexplained);
    precision_.noalias() += design * design.transpose();
    pull_.noalias() += design * whitened;

    const auto& [x, z, noise] = old.observations;
    const auto leaf = std::make_shared<Leaf>(Leaf{old.rows,
                                                  {Stack(x, one.x), Stack(z, one.z), Stack(noise, one.noise)},
                                                  Stack(old.features, point),
                                                  old.factor,
                                                  Stack(old.design, design.transpose()),
                                                  Stack(old.whitened, whitened)});
    leaf->rows.push_back(rows_++);
    leaf->factor.Append(local, unexplained);
    leaves_[cell] = leaf;
    if (leaf->factor.size() < 2 * leaf_rows_) return;
    precision_ -= Gram(leaf->design);
    pull_ -= leaf->design.transpose() * leaf->whitened;
    Plant(cell, leaf->observations, leaf->rows, work);
  }

  void Solve() {
    posterior_.emplace(precision_);
    weights_ = posterior_->TransposeTimes(posterior_->WhitenRows(pull_.transpose()).transpose());
  }

  Covariances covariances_;
  Matrix inducing_;  // their features
  GrowingFactor inducing_factor_;
  Index leaf_rows_;
  Partition partition_;
  std::vector<std::shared_ptr<const Leaf>> leaves_;
  Index rows_;
  Matrix precision_;  // of w: I + VᵀV
  Matrix pull_;       // VᵀL⁻¹z
  std::optional<GrowingFactor> posterior_;
  Matrix weights_;  // w's mean
};

}  // namespace

std::unique_ptr<const Process> SparseProcess(Covariances covariances, const Observations& observations,
                                             const Inputs& inputs, Index inducing, Index leaf_rows, const Work& work) {
  return std::make_unique<Sparse>(std::move(covariances), observations, inputs, inducing, leaf_rows, work);
}

}  // namespace sonde
