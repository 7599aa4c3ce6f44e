// BHEEM's hierarchical model for the exploration weight η (Islam, Paynabar, Runger and Iquebal, section 3.1):
//
//   α, β ~ Uniform(shape_min, shape_max)      η ~ Beta(α, β)
//
// given that the candidate which η nominates is not approximately linearly dependent on the runs.
#pragma once

#include <vector>

#include "sonde/v1/trial.pb.h"
#include "strategy/score.h"

namespace sonde {

// The weights for which one entry has the greatest `η * explore + (1 - η) * exploit`.
struct Reign {
  double from;
  double to;
  Index entry;
};

// The reigns that cover [0, 1], in order. There are only a few, so the sampler needs few dependence tests.
std::vector<Reign> UpperEnvelope(const Vector& explore, const Vector& exploit);

// Each setting's squared distance from the span of the runs in the kernel's feature space (the paper's δ), as a share
// of its prior variance.
Vector LinearIndependence(const Step& step, const Matrix& settings);

// Summarises a Gibbs chain for η within the reigns that passed the test. `options` are resolved.
v1::WeightPosterior SampleWeight(const v1::TradeOff::Bheem& options, std::vector<Reign> passed, Rng& rng,
                                 const Work& work);

}  // namespace sonde
