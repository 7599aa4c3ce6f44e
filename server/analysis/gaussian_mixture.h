// A mixture of normal distributions that imitates a cloud of points, as a proposal for sampling.
#pragma once

#include <vector>

#include "numeric/matrix.h"
#include "numeric/random.h"

namespace sonde {

class GaussianMixture {
 public:
  // A few rounds of expectation-maximisation, with as many components as the points can support. One more, broad
  // component covers the tails.
  GaussianMixture(const Matrix& points, Rng& rng);

  Matrix Draw(Index count, Rng& rng) const;
  // Up to a constant.
  Vector LogDensity(const Matrix& points) const;

 private:
  struct Component {
    double weight = 0;
    RowVector mean;
    Matrix factor;  // of the covariance
    Matrix inverse_factor;
  };

  static Component Fit(const Matrix& points, const Vector& shares, double widening);
  // Each component's share of each point, and each point's log density.
  Matrix Shares(const Matrix& points, Vector& log_density) const;

  std::vector<Component> components_;
};

}  // namespace sonde
