#include "numeric/pairwise.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>

#include "numeric/random.h"

namespace sonde {
namespace {

using Profile = Radial::Profile;

double PlainProfile(Profile profile, double r, double shape) {
  switch (profile) {
    case Profile::kRbf:
      return std::exp(-r * r / 2);
    case Profile::kMatern12:
      return std::exp(-r);
    case Profile::kMatern32:
      return (1 + std::sqrt(3) * r) * std::exp(-std::sqrt(3) * r);
    case Profile::kMatern52:
      return (1 + std::sqrt(5) * r + 5 * r * r / 3) * std::exp(-std::sqrt(5) * r);
    default:
      return std::pow(1 + r * r / (2 * shape), -shape);
  }
}

// Three numbers and a label.
Matrix SomeFeatures(Index rows, Rng& rng) {
  Matrix features = 2 * rng.Normal(rows, 4);
  for (Index i = 0; i < rows; ++i) features(i, 3) = rng.Below(3);
  return features;
}

class EveryTarget : public testing::TestWithParam<std::int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(EveryTarget, RadialMatchesPlainExp) {
  Rng rng(0);
  for (const Profile profile :
       {Profile::kRbf, Profile::kMatern12, Profile::kMatern32, Profile::kMatern52, Profile::kRationalQuadratic}) {
    for (const Index rows : {1, 7, 32, 45}) {
      const Matrix a = SomeFeatures(rows, rng);
      const Matrix b = SomeFeatures(5, rng);
      Matrix out = Matrix::Zero(rows, 5);
      AddCovariance(Radial{profile, 1.7, {0, 0, 0.3}}, a, b, out);
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < 5; ++j) {
          const double r2 =
              std::pow(a(i, 1) - b(j, 1), 2) + std::pow(a(i, 2) - b(j, 2), 2) + 0.3 * (a(i, 3) != b(j, 3));
          const double expected = a(i, 0) * b(j, 0) * PlainProfile(profile, std::sqrt(r2), 1.7);
          EXPECT_NEAR(out(i, j), expected, 1e-13 * std::abs(expected));
        }
      }
    }
  }
}

TEST_P(EveryTarget, AnovaMatchesItsProduct) {
  Rng rng(1);
  const Matrix a = SomeFeatures(37, rng);
  const Matrix b = SomeFeatures(4, rng);
  Matrix out = Matrix::Ones(37, 4);
  AddCovariance(Anova{0.4, {{2}, {1}, {1, 3, 0.8}}}, a, b, out);
  for (Index i = 0; i < 37; ++i) {
    for (Index j = 0; j < 4; ++j) {
      const double product = (1 + 0.4 * (a(i, 0) * b(j, 0) + a(i, 1) * b(j, 1))) * (1 + 0.4 * a(i, 2) * b(j, 2)) *
                             (1 + 0.4 * (a(i, 3) == b(j, 3) ? 0.8 : -0.4));
      EXPECT_NEAR(out(i, j), 1 + (product - 1) / 0.4, 1e-12);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Pairwise, EveryTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()));

}  // namespace
}  // namespace sonde
