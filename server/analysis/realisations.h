// Whole functions drawn from the surrogate, which turn its uncertainty into an interval for any quantity.
#pragma once

#include <vector>

#include "analysis/campaign.h"
#include "sonde/v1/analysis.pb.h"

namespace sonde {

// About `count` evenly spread draws of the inputs, encoded. The first 2^k of them are evenly spread too.
Matrix DrawInputs(const Space& space, Index count, Rng& rng);

// `outputs`, split by the posterior's blocks. Those of one group have one covariance, up to a factor.
std::vector<Indices> GroupByBlock(const Posterior& posterior, const Indices& outputs);

// Functions for one such group. They are drawn exactly at some anchors and interpolated between them (Nyström), then
// stretched to the posterior's variance at each point. Errors so stay correlated a little too far, which widens
// intervals and never narrows them. The arguments must outlive it.
class Realisations {
 public:
  static constexpr Index kCount = 100;

  Realisations(const Campaign& campaign, const Posterior& posterior, Indices group, Rng& rng);

  // The functions at some points.
  struct Values {
    Matrix mean;  // one column for each of the group
    Matrix stddev;
    Matrix deviations;  // standard normal; one column a function

    // For one of the group, one row a point: its mean, then kCount functions.
    Matrix Of(Index member) const;
  };
  Values At(const Matrix& x) const;

 private:
  const Posterior& posterior_;
  Indices group_;
  const Work& work_;
  Index typical_ = 0;  // the output whose correlations all share
  Matrix anchors_;
  Matrix whitening_;
  Matrix normals_;
};

// The quantile of sorted values, interpolated.
double Quantile(const Vector& sorted, double probability);
Vector Sorted(Vector values);

// `value`, with an interval from the same quantity worked out on fewer points, for each column of Values::Of. Only
// the differences from the first column count, so the error of using few points cancels.
v1::Estimate WithInterval(double value, const Vector& by_function, double least = -kInfinity, double most = kInfinity);

}  // namespace sonde
