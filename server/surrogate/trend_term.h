// A term made of polynomials in each input, which prefers low degrees to high ones and main effects to interactions.
#pragma once

#include "surrogate/kernel.h"

namespace sonde {

// The variance of input j's orthonormal Legendre polynomial of degree p is
//   exp(variance + variance_j − (p − 1)(decay + decay_j) + degree_p + own_jp).
// A label has one variance. The spreads are the priors of the deviations; 0 leaves one out.
struct TrendOptions {
  int degree = 6;
  bool interactions = true;
  Prior log_variance;
  double input_spread = 2;
  double decay_spread = 0.7;
  double degree_spread = 0;
  double own_spread = 0;
};

std::unique_ptr<const KernelTerm> TrendTerm(const TrendOptions& options, const Inputs& inputs, Priors& priors);

}  // namespace sonde
