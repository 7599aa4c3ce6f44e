#include "surrogate/gaussian_member.h"

namespace sonde {
namespace {

constexpr Index kExactRows = 2000;
constexpr Index kInducingPoints = 512;
constexpr Index kInducingCells = 22'000'000;  // results × inducing points, which bounds the memory
constexpr Index kLeafRows = 320;

}  // namespace

GaussianMember::GaussianMember(const Model& model, const Vector& theta, const Data& data, const Span& span,
                               const Work& work, double doubt)
    : covariances_{model.kernel, theta}, scale_(model, theta, span), widening_(std::sqrt(1 + doubt)) {
  work.Check();
  const ResponseScale::Applied applied = scale_.Apply(data);
  const Index n = data.x.rows();
  const Index inducing = std::min(kInducingPoints, kInducingCells / n);
  process_ = n <= kExactRows
                 ? ExactProcess(covariances_, applied.observations)
                 : SparseProcess(covariances_, applied.observations, model.inputs, inducing, kLeafRows, work);
  z_ = applied.observations.z;
  log_slopes_ = applied.log_slope;
  // If every error bar is known, there is nothing to fit, and the next one is expected to be like them.
  const double fitted = applied.fitted.sum();
  noise_ = fitted > 0 ? applied.measured_noise.dot(applied.fitted) / fitted : applied.measured_noise.mean();
}

std::shared_ptr<const GaussianMember> GaussianMember::Extend(const Data& more, const Work& work) const {
  const ResponseScale::Applied applied = scale_.Apply(more);
  auto next = std::make_shared<GaussianMember>(*this);
  next->process_ = process_->Extend(applied.observations, work);
  next->z_ = Stack(z_, applied.observations.z);
  next->log_slopes_ = Stack(log_slopes_, applied.log_slope);
  return next;
}

double GaussianMember::log_likelihood() const {
  return log_slopes_.sum() - (misfit() + process_->log_determinant()) / 2;
}

Matrix GaussianMember::Mean(const Matrix& x) const {
  Matrix mean = process_->Mean(x);
  for (Index i = 0; scale_.bent() && i < mean.rows(); ++i) mean(i) = scale_.Invert(mean(i)).value;
  return mean;
}

// A bent process is linearised about its mean at each point.
Member::Projection GaussianMember::Project(const Matrix& x) const {
  Projection projection = process_->Project(x);
  projection.gain = Vector::Constant(x.rows(), widening_);
  for (Index i = 0; scale_.bent() && i < x.rows(); ++i) {
    const auto [value, slope] = scale_.Invert(projection.mean(i));
    projection.mean(i) = value;
    projection.gain[i] *= slope;
  }
  projection.variance.array() *= projection.gain.array().square();
  return projection;
}

Matrix GaussianMember::Covariance(const Projection& a, const Projection& b) const {
  Matrix covariance = process_->Covariance(a, b);
  for (Index j = 0; j < covariance.cols(); ++j) covariance.col(j).array() *= b.gain[j] * a.gain.array();
  return covariance;
}

Matrix GaussianMember::PriorCovariance(const Matrix& a, const Matrix& b) const {
  return covariances_(covariances_.Embed(a), covariances_.Embed(b));
}

std::shared_ptr<const Member> GaussianMember::Straightened(double level) const {
  if (!scale_.bent()) return nullptr;
  auto straight = std::make_shared<GaussianMember>(*this);
  straight->scale_ = scale_.Straightened(level);
  return straight;
}

// Outputs that share a kernel are not equally hard to predict. Each one's scale is its misfit relative to the
// others', shrunk toward 1 as if by a few typical results.
Vector GaussianMember::column_variances() const {
  const Vector shrunk = process_->misfit().array() + 0.5;
  return shrunk / shrunk.mean();
}

Prediction GaussianMember::LeaveOneOut() const {
  const auto [residual, variance] = process_->LeaveOneOut();
  Prediction prediction{z_ - residual, variance * column_variances().transpose()};
  for (Index i = 0; scale_.bent() && i < z_.rows(); ++i) {
    const auto [value, slope] = scale_.Invert(prediction.mean(i));
    prediction.mean(i) = value;
    // The mean slope between the prediction and the result, so that standardised errors are those of the process.
    prediction.variance(i) *= slope * std::exp(-log_slopes_[i]);
  }
  return prediction;
}

}  // namespace sonde
