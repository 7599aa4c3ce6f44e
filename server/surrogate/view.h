// A posterior's working view of some candidates, for choosing among them.
#pragma once

#include <memory>

#include "surrogate/posterior.h"

namespace sonde {

// Pending trials and a batch's picks keep the means and lower the covariances, each by a rank-one update, so a whole
// plate costs one solve. Matrices have one column an output, in the user's units. Not thread-safe. The posterior and
// `work` must outlive it.
class View {
 public:
  // All points are encoded. `reference` is where error is averaged; it may have no rows, and is then free.
  View(const Posterior& posterior, const Matrix& candidates, const Matrix& reference, const Matrix& pending,
       const Work& work);
  ~View();

  const Posterior& posterior() const;
  const Prediction& candidates() const;
  const Prediction& reference() const;

  // One output's covariance, with one row a candidate and one column a reference point.
  Matrix Covariance(Index output) const;
  // One output's covariance between every candidate and one of them.
  Vector Covariance(Index output, Index candidate) const;

  // For each candidate, how much measuring it would lower the variance at the reference points: the mean over those
  // points and the outputs, each in units of its scale. `weights`, if given, is shaped like reference().mean.
  Vector VarianceReduction(const Matrix& weights = {}) const;
  // Likewise for the standard deviation, as a share of what it was before any pending trial.
  Vector StddevReduction(const Matrix& weights) const;

  // Treats a candidate as pending from now on.
  void Condition(Index candidate);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde
