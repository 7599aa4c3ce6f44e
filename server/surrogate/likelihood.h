// How a model sees standardised results, and how well it explains them.
#pragma once

#include "surrogate/bend.h"
#include "surrogate/model.h"
#include "surrogate/process.h"

namespace sonde {

// The least and greatest result when a model was tuned.
struct Span {
  double least = 0;
  double most = 0;
};

// The scale on which a model's process lives, and its noise there. Without a bend it is the measured scale.
class ResponseScale {
 public:
  ResponseScale(const Model& model, const Vector& theta, const Span& span);

  struct Applied {
    Observations observations;
    Vector measured_noise;  // each row's noise variance on the measured scale

    Vector log_slope;
    Vector z_by_bend;
    Vector log_slope_by_bend;
    Vector fitted;  // 1 where the noise is fitted, and 0 where it is known
  };
  // Outputs that share a process share each row's noise, which is the root mean square of its error bars.
  Applied Apply(const Data& data) const;

  // The response, and its slope, where the process is `z`.
  Bend::Inverse Invert(double z) const;
  // A scale whose Invert() follows this one's tangent at the response `level`.
  ResponseScale Straightened(double level) const;
  bool bent() const { return bent_; }

 private:
  bool bent_;
  double a_;
  Bend bend_;
  double least_;
  double range_;
  double noise_;
  bool even_noise_;
  double tangent_at_ = kAbsent;  // on the bend's own scale
};

// The negative log marginal likelihood of `data`, averaged over its outputs and without its constant. Adds its
// gradient to `gradient`. Infinite where the covariance cannot be factored.
double NegativeLogLikelihood(const Model& model, const Vector& theta, const Data& data, const Span& span,
                             Vector& gradient);

// By how many nats the likelihood is overstated, where even noise is carried to a bent scale along its tangent. On a
// steep bend that makes a large error look like a small one, and a model could win by ignoring every result there.
double Overreach(const Model& model, const Vector& theta, const Data& data, const Span& span);

}  // namespace sonde
