// Variance decomposition by pick and freeze: Saltelli's estimator for first-order effects and Jansen's for totals.
#pragma once

#include "analysis/campaign.h"

namespace sonde {

// Two independent sets of draws of the inputs, encoded.
struct PairedDraws {
  static PairedDraws Draw(const Space& space, Index count, Rng& rng);
  PairedDraws First(Index count) const;
  // `a`, with one parameter from `b`.
  Matrix Crossed(Index parameter) const;

  Matrix a;
  Matrix b;
};

// Variances, with one row a function and one column a parameter.
struct Effects {
  // From the functions' values at PairedDraws::a and b, with one column a function.
  Effects(const Matrix& at_a, const Matrix& at_b, Index parameters);
  // Fills in one parameter, from the values at its PairedDraws::Crossed too.
  void Measure(Index parameter, const Matrix& at_a, const Matrix& at_b, const Matrix& at_crossed);

  Vector mean;
  Vector variance;
  Matrix first_order;
  Matrix total;
};

// The effects on the posterior mean of each of `outputs`. They are 0 where it is flat but for rounding.
Effects EffectsOnMean(const Posterior& posterior, const Indices& outputs, const PairedDraws& draws, const Work& work);

}  // namespace sonde
