// Tempered sequential Monte Carlo: particles from the prior are led to the posterior through prior × likelihood^β,
// with β rising from 0 to 1 in steps that each keep half of them useful.
#pragma once

#include "absl/functional/function_ref.h"
#include "analysis/campaign.h"

namespace sonde {

struct Effort {
  Index explorers = 0;  // draws from the prior; a mode that they all miss is lost
  Index particles = 0;  // on the way
  Index samples = 0;    // at the end
  int sweeps = 0;       // the most Metropolis moves of each particle at each β
  int stages = 0;       // the most values of β
};

struct Tempered {
  Matrix settings;  // equally weighted, in random order
  Vector log_likelihood;
  double log_evidence = 0;
  double inflation = 1;  // an average over the samples has this many times the variance of one over independent draws
};

// Finite, for each row of settings.
using LogLikelihood = absl::FunctionRef<Vector(const Matrix& settings)>;

// The prior is the campaign's input distribution.
Tempered Temper(const Campaign& campaign, LogLikelihood likelihood, const Effort& effort, Rng& rng);

}  // namespace sonde
