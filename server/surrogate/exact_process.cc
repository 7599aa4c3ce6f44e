#include "surrogate/growing_factor.h"
#include "surrogate/process.h"

namespace sonde {
namespace {

Matrix NoisyCovariance(const Covariances& covariances, const Matrix& features, const Vector& noise) {
  Matrix covariance = covariances(features, features);
  covariance.diagonal() = (1 + kJitter) * covariance.diagonal() + noise;
  return covariance;
}

class Exact final : public Process {
 public:
  Exact(Covariances covariances, const Observations& observations)
      : covariances_(std::move(covariances)),
        features_(covariances_.Embed(observations.x)),
        factor_(NoisyCovariance(covariances_, features_, observations.noise)),
        whitened_(factor_.WhitenRows(observations.z.transpose()).transpose()),
        alpha_(factor_.TransposeTimes(whitened_)) {}

  std::unique_ptr<const Process> Extend(const Observations& more, const Work& work) const override {
    auto next = std::make_unique<Exact>(*this);
    for (Index i = 0; i < more.x.rows(); ++i) {
      work.Check();
      const Matrix point = covariances_.Embed(more.x.row(i));
      const double prior = covariances_.Diagonal(point)[0];
      const double noise = more.noise[i] + kJitter * prior;
      const Vector shared = next->factor_.Whiten(covariances_(next->features_, point));
      const double unexplained = std::max(prior - shared.squaredNorm(), 0.0) + noise;
      const RowVector innovation = more.z.row(i) - shared.transpose() * next->whitened_;
      next->factor_.Append(shared, unexplained);
      next->features_ = Stack(next->features_, point);
      next->whitened_ = Stack(next->whitened_, innovation / std::sqrt(unexplained));
    }
    next->alpha_ = next->factor_.TransposeTimes(next->whitened_);
    return next;
  }

  Matrix Mean(const Matrix& x) const override { return covariances_(covariances_.Embed(x), features_) * alpha_; }

  Projection Project(const Matrix& x) const override {
    const Matrix features = covariances_.Embed(x);
    Matrix cross = covariances_(features, features_);
    Projection projection{x, cross * alpha_, covariances_.Diagonal(features), factor_.WhitenRows(std::move(cross))};
    const Vector floor = kJitter * projection.variance;  // below this, rounding decides
    projection.variance = (projection.variance - RowSquares(projection.features)).cwiseMax(floor);
    return projection;
  }

  Matrix Covariance(const Projection& a, const Projection& b) const override {
    Matrix covariance = covariances_(covariances_.Embed(a.x), covariances_.Embed(b.x));
    covariance.noalias() -= a.features * b.features.transpose();
    return covariance;
  }

  Residuals LeaveOneOut() const override {
    const Vector variance = factor_.inverse_diagonal().cwiseInverse();
    return {variance.asDiagonal() * alpha_, variance};
  }

  Vector misfit() const override { return whitened_.colwise().squaredNorm(); }
  double log_determinant() const override { return factor_.log_determinant(); }
  std::size_t bytes() const override {
    return sizeof(double) * (factor_.size() * factor_.size() + features_.size() + 2 * alpha_.size());
  }

 private:
  Covariances covariances_;
  Matrix features_;
  GrowingFactor factor_;
  Matrix whitened_;  // L⁻¹z
  Matrix alpha_;     // A⁻¹z
};

}  // namespace

std::unique_ptr<const Process> ExactProcess(Covariances covariances, const Observations& observations) {
  return std::make_unique<Exact>(std::move(covariances), observations);
}

}  // namespace sonde
