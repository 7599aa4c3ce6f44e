#include "numeric/classifier.h"

#include <gtest/gtest.h>

#include "numeric/linalg.h"
#include "numeric/random.h"

namespace sonde {
namespace {

// The oracle draws functions from the prior, and keeps those that give the labels.
TEST(Classifier, AgreesWithRejectionSampling) {
  const Eigen::Vector<double, 9> x(0, 0.2, 0.4, 0.7, 1, /* unlabelled: */ 0.3, 0.5, 0.65, 2);
  const Eigen::Vector<double, 5> labels(1, 1, 1, -1, -1);
  constexpr double kMean = 0.5;
  const Matrix gaps = x.replicate(1, 9).rowwise() - x.transpose();
  const Matrix covariance = (-2 * gaps.array().square()).exp().matrix() + 0.01 * Matrix::Identity(9, 9);

  const Eigen::ArrayXXd draws = (JitteredCholesky(covariance) * Rng(1).Normal(9, 200'000)).array() + kMean;
  Eigen::Array4d positive = Eigen::Array4d::Zero();
  double kept = 0;
  for (const auto& draw : draws.colwise()) {
    if ((draw.head(5) * labels.array() < 0).any()) continue;
    positive += (draw.tail(4) > 0).cast<double>();
    ++kept;
  }

  const Classifier classifier(covariance.topLeftCorner(5, 5), kMean, labels);
  const Vector chances = classifier.Chances(Rows(covariance.topRightCorner(5, 4), classifier.support()), 1.01);
  for (Index i = 0; i < 4; ++i) EXPECT_NEAR(chances[i], positive[i] / kept, 0.025) << x[5 + i];
}

}  // namespace
}  // namespace sonde
