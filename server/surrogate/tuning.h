// Finds a model's hyperparameters.
#pragma once

#include "numeric/random.h"
#include "surrogate/likelihood.h"

namespace sonde {

// Standardised results, prepared once for tuning many models. Its cost is bounded whatever their number.
class Tuner {
 public:
  // At most `group_rows` results are modelled jointly. More are represented by `groups` such groups, from the whole
  // space down to one neighbourhood, so that both trends and fine detail are seen.
  Tuner(const Data& data, const Span& span, const Inputs& inputs, Index group_rows, Index groups, Rng rng,
        const Work& work);

  struct Tuned {
    Vector theta;
    double log_posterior = -kInfinity;  // of the groups, without its constant
  };

  // Climbs the log posterior from `start`.
  Tuned Climb(const Model& model, const Vector& start, int evaluations) const;
  // A start that owes nothing to earlier tunes: the priors' means, with local structure where the data hint at it.
  Vector FreshStart(const Model& model) const;
  // The Occam factor of Laplace's approximation: how many nats the fit at `theta` owes to having been tuned.
  double Complexity(const Model& model, const Vector& theta) const;

 private:
  double Cost(const Model& model, const Vector& theta, Vector& gradient) const;

  std::vector<Data> groups_;
  Span span_;
  std::vector<Hints> hints_;
  const Work& work_;
};

Vector PriorMeans(const Model& model);
// Without its constant.
double LogPrior(const Model& model, const Vector& theta);

}  // namespace sonde
