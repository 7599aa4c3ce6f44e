#include "surrogate/likelihood.h"

#include "numeric/linalg.h"

namespace sonde {
namespace {

Matrix NoisyCovariance(const Model& model, const Vector& theta, const Matrix& features, const Vector& noise) {
  Matrix covariance = model.kernel->Covariance(theta, features, features);
  covariance.diagonal() = (1 + kJitter) * covariance.diagonal() + noise;
  return covariance;
}

}  // namespace

ResponseScale::ResponseScale(const Model& model, const Vector& theta, const Span& span)
    : bent_(model.bend >= 0),
      a_(bent_ ? theta[model.bend] : 0),
      bend_(a_, /*margin=*/0.25),
      least_(span.least),
      range_(span.most - span.least),
      noise_(std::exp(theta[model.log_noise])),
      even_noise_(model.even_noise) {}

ResponseScale::Applied ResponseScale::Apply(const Data& data) const {
  const Index n = data.x.rows();
  const Vector zeros = Vector::Zero(n);
  Applied applied{{data.x, data.y, zeros}, zeros, zeros, zeros, zeros, zeros};
  for (Index i = 0; i < n; ++i) {
    double slope = 1;
    double fitted_noise = noise_;
    if (bent_) {
      const Bend::Value at = bend_((data.y(i, 0) - least_) / range_);
      slope = at.slope;
      applied.observations.z(i, 0) = least_ + range_ * at.value;
      applied.z_by_bend[i] = range_ * at.value_by_a;
      applied.log_slope[i] = std::log(slope);
      applied.log_slope_by_bend[i] = at.log_slope_by_a;
      if (even_noise_) fitted_noise *= slope * slope;
    }
    const double given = data.stddev.size() > 0 ? data.stddev.row(i).squaredNorm() / data.stddev.cols() : kAbsent;
    const bool known = !std::isnan(given);
    applied.fitted[i] = known ? 0 : 1;
    applied.observations.noise[i] = known ? std::min(given, 1e30) * slope * slope : fitted_noise;
    applied.measured_noise[i] = applied.observations.noise[i] / (slope * slope);
  }
  return applied;
}

Bend::Inverse ResponseScale::Invert(double z) const {
  // Noise that is even on the bent scale skews the response, which moves its mean away from its median.
  const double skew = even_noise_ ? 0 : a_ * noise_ / (2 * range_);
  const double position = (z + skew - least_) / range_;
  const double touch = std::isnan(tangent_at_) ? position : tangent_at_;
  const Bend::Inverse at = bend_.Invert(touch);
  return {least_ + range_ * (at.value + at.slope * (position - touch)), at.slope};
}

ResponseScale ResponseScale::Straightened(double level) const {
  ResponseScale straight = *this;
  straight.tangent_at_ = bend_((level - least_) / range_).value;
  return straight;
}

double NegativeLogLikelihood(const Model& model, const Vector& theta, const Data& data, const Span& span,
                             Vector& gradient) {
  const ResponseScale::Applied applied = ResponseScale(model, theta, span).Apply(data);
  const auto& [x, z, noise] = applied.observations;
  const Matrix features = model.kernel->Embed(theta, x);
  Matrix a = NoisyCovariance(model, theta, features, noise);
  if (!Cholesky(a)) return kInfinity;
  const double outputs = z.cols();
  const Matrix whitened = SolveLower(a, z);
  const Matrix alpha = SolveLowerTransposed(a, whitened);
  const double value =
      whitened.squaredNorm() / (2 * outputs) + a.diagonal().array().log().sum() - applied.log_slope.sum();

  // The gradient by the covariance matrix is (A⁻¹ − ααᵀ) / 2.
  InvertFromCholesky(a);
  a.noalias() -= (alpha / outputs) * alpha.transpose();
  const Vector by_log_noise = a.diagonal().cwiseProduct(noise) / 2;
  a.diagonal() *= 1 + kJitter;
  Vector twice = Vector::Zero(theta.size());
  model.kernel->Differentiate(theta, x, features, a, twice);
  gradient += twice / 2;
  gradient[model.log_noise] += by_log_noise.dot(applied.fitted);
  if (model.bend >= 0) {
    const Vector power = 2 - (model.even_noise ? 0 : 2) * applied.fitted.array();
    gradient[model.bend] += alpha.col(0).dot(applied.z_by_bend) - applied.log_slope_by_bend.sum() +
                            by_log_noise.dot(power.cwiseProduct(applied.log_slope_by_bend));
  }
  return value;
}

double Overreach(const Model& model, const Vector& theta, const Data& data, const Span& span) {
  if (model.bend < 0 || !model.even_noise) return 0;
  const ResponseScale scale(model, theta, span);
  const ResponseScale::Applied applied = scale.Apply(data);
  const Vector& noise = applied.observations.noise;
  Matrix a = NoisyCovariance(model, theta, model.kernel->Embed(theta, data.x), noise);
  if (!Cholesky(a)) return 0;
  const Vector residuals = noise.cwiseProduct(SolveCholesky(a, applied.observations.z));
  double excess = 0;
  for (Index i = 0; i < residuals.size(); ++i) {
    if (noise[i] == 0) continue;
    const double z = applied.observations.z(i, 0);
    const double error = scale.Invert(z).value - scale.Invert(z - residuals[i]).value;
    excess += (error * error / applied.measured_noise[i] - residuals[i] * residuals[i] / noise[i]) / 2;
  }
  return std::max(0.0, excess);
}

}  // namespace sonde
