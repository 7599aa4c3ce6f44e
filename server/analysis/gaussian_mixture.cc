#include "analysis/gaussian_mixture.h"

#include <algorithm>
#include <cmath>

#include "numeric/linalg.h"

namespace sonde {
namespace {

// Gives each point to the nearest of `count` random ones, as 0s and 1s.
Matrix RandomCells(const Matrix& points, Index count, Rng& rng) {
  Matrix distances(points.rows(), count);
  for (Index g = 0; g < count; ++g) {
    distances.col(g) = (points.rowwise() - points.row(rng.Below(points.rows()))).rowwise().squaredNorm();
  }
  Matrix cells = Matrix::Zero(points.rows(), count);
  for (Index i = 0; i < points.rows(); ++i) {
    Index nearest = 0;
    distances.row(i).minCoeff(&nearest);
    cells(i, nearest) = 1;
  }
  return cells;
}

}  // namespace

GaussianMixture::GaussianMixture(const Matrix& points, Rng& rng) {
  constexpr int kRounds = 6;
  const Index d = points.cols();
  Matrix shares = RandomCells(points, std::clamp<Index>(points.rows() / (5 * d * (d + 3)), 1, 12), rng);
  const Component broad = Fit(points, Vector::Ones(points.rows()), 1 + 3 / std::sqrt(d));
  for (int round = 1;; ++round) {
    const bool last = round == kRounds || shares.cols() == 1;
    components_.clear();
    for (Index g = 0; g < shares.cols(); ++g) {
      if (shares.col(g).sum() > d + 1) components_.push_back(Fit(points, shares.col(g), last ? 1 + 0.5 / d : 1));
    }
    if (last || components_.empty()) break;
    Vector log_density;
    shares = Shares(points, log_density);
  }
  components_.push_back(broad);
  components_.back().weight *= 0.1;
}

GaussianMixture::Component GaussianMixture::Fit(const Matrix& points, const Vector& shares, double widening) {
  Component component{.weight = shares.sum()};
  component.mean = (points.transpose() * shares).transpose() / component.weight;
  Matrix covariance = Gram(shares.cwiseSqrt().asDiagonal() * (points.rowwise() - component.mean));
  covariance *= widening / component.weight;
  covariance.diagonal().array() += 1e-18;  // a component may hold copies of a single point
  component.factor = component.inverse_factor = JitteredCholesky(covariance);
  InvertLower(component.inverse_factor);
  return component;
}

Matrix GaussianMixture::Shares(const Matrix& points, Vector& log_density) const {
  Matrix shares(points.rows(), std::ssize(components_));
  for (Index g = 0; g < shares.cols(); ++g) {
    const Component& component = components_[g];
    Matrix white = points.rowwise() - component.mean;
    MultiplyByLowerTransposed(component.inverse_factor, white);
    const double height = std::log(component.weight) - component.factor.diagonal().array().log().sum();
    shares.col(g) = height - 0.5 * white.rowwise().squaredNorm().array();
  }
  const Vector top = shares.rowwise().maxCoeff();
  shares = (shares.colwise() - top).array().max(-200).exp();
  const Vector sum = shares.rowwise().sum();
  log_density = top.array() + sum.array().log();
  return sum.cwiseInverse().asDiagonal() * shares;
}

Vector GaussianMixture::LogDensity(const Matrix& points) const {
  Vector log_density;
  Shares(points, log_density);
  return log_density;
}

Matrix GaussianMixture::Draw(Index count, Rng& rng) const {
  double total = 0;
  for (const Component& component : components_) total += component.weight;
  Matrix points = rng.Normal(count, components_[0].mean.size());
  for (Index i = 0; i < count; ++i) {
    auto component = components_.begin();
    for (double left = total * rng.Uniform(); left > component->weight && component + 1 != components_.end();) {
      left -= component++->weight;
    }
    const RowVector offset = points.row(i).lazyProduct(component->factor.transpose());
    points.row(i) = component->mean + offset;
  }
  return points;
}

}  // namespace sonde
