// Gaussian process classification by expectation propagation (Rasmussen and Williams 2006, section 3.6).
#pragma once

#include "numeric/matrix.h"

namespace sonde {

// A label is the sign of a hidden normal variable. Any doubt about labels belongs on the covariance's diagonal.
class Classifier {
 public:
  // `labels` are 1 or -1. `mean` is the hidden variable's before any label.
  Classifier(const Matrix& covariance, double mean, const Vector& labels);

  // The logarithm of the probability of each label given the others, summed.
  double score() const { return score_; }
  // The labels that the others do not imply. Only these bear on predictions.
  const Indices& support() const { return support_; }
  // The probability of the label 1 at some points. `cross` has their covariances, one row for each of support().
  Vector Chances(const Matrix& cross, double variance) const;

 private:
  double mean_;
  double score_ = 0;
  Indices support_;
  Matrix factor_;    // of the support's covariance, plus the variances of their sites
  Vector whitened_;  // the sites' means, divided by it
};

}  // namespace sonde
