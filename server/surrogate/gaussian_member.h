// A tuned model, conditioned on results.
#pragma once

#include "surrogate/likelihood.h"

namespace sonde {

class GaussianMember final : public Member {
 public:
  // `data` is standardised, with no gaps. `doubt` is the share by which variances grow because `theta` is itself
  // an estimate.
  GaussianMember(const Model& model, const Vector& theta, const Data& data, const Span& span, const Work& work,
                 double doubt = 0);

  // With further results, at the same hyperparameters.
  std::shared_ptr<const GaussianMember> Extend(const Data& more, const Work& work) const;

  // The log marginal likelihood, averaged over the outputs and without its constant.
  double log_likelihood() const;
  // The sum of the results' squared standardised errors, each predicted from those before it.
  double misfit() const { return process_->misfit().mean(); }

  Matrix Mean(const Matrix& x) const override;
  Projection Project(const Matrix& x) const override;
  Matrix Covariance(const Projection& a, const Projection& b) const override;
  Matrix PriorCovariance(const Matrix& a, const Matrix& b) const override;
  double noise() const override { return noise_; }
  Vector column_variances() const override;
  Prediction LeaveOneOut() const override;
  std::shared_ptr<const Member> Straightened(double level) const override;
  std::size_t bytes() const override { return process_->bytes() + sizeof(double) * z_.size(); }

 private:
  Covariances covariances_;
  ResponseScale scale_;
  std::shared_ptr<const Process> process_;
  Matrix z_;
  Vector log_slopes_;
  double noise_ = 0;
  double widening_;
};

}  // namespace sonde
