#include <numeric>

#include "analysis/study.h"
#include "surrogate/polynomial_basis.h"
#include "surrogate/polynomial_chaos.h"
#include "surrogate/sparse_bayes.h"

namespace sonde::test {
namespace {

Space SpaceOf(const std::string& fields) { return Ok(Space::Create(Alike(1, fields))); }

// The first five functions of a one-parameter space at a setting.
Matrix FunctionsAt(const Space& space, double setting) {
  return Family::Polynomials(space.Marginal(0), 4).Evaluate(space.Encode(Matrix::Constant(1, 1, setting)), 5);
}

// The root-mean-square error of one output on new points.
double TrueError(const Study& study, const Simulator& truth, int output = 0) {
  Rng rng(7);
  const Matrix points = study.campaign().space.Place(rng.Uniform(300, study.campaign().space.dimension()), rng);
  const auto predicted = study.Predict(points).responses(output);
  double squares = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    const RowVector point = points.row(i);
    const double error = predicted.mean(i) - truth(Values(point.data(), point.data() + point.size()))[output];
    squares += error * error;
  }
  return std::sqrt(squares / points.rows());
}

TEST(PolynomialBasis, NamedDistributionsGiveTheClassicalFamilies) {
  const double t = 0.7;
  const Matrix legendre = FunctionsAt(SpaceOf(R"("continuous": {"min": -1, "max": 1})"), t);
  EXPECT_NEAR(legendre(1), std::sqrt(3) * t, 1e-6);
  EXPECT_NEAR(legendre(4), 3 * (35 * std::pow(t, 4) - 30 * t * t + 3) / 8, 1e-6);

  const Matrix hermite =
      FunctionsAt(SpaceOf(R"("continuous": {}, "distribution": {"normal": {"mean": 5, "stddev": 2}})"), 5 + 2 * t);
  EXPECT_NEAR(hermite(2), (t * t - 1) / std::sqrt(2), 1e-6);
  EXPECT_NEAR(hermite(3), (t * t * t - 3 * t) / std::sqrt(6), 1e-6);

  const Matrix laguerre = FunctionsAt(SpaceOf(R"("continuous": {}, "distribution": {"gamma": {"shape": 3}})"), t);
  EXPECT_NEAR(laguerre(1), (t - 3) / std::sqrt(3), 1e-6);
  EXPECT_NEAR(laguerre(2), ((t - 5) * (t - 3) - 3) / std::sqrt(3 * 8), 1e-6);

  const Space lognormal =
      SpaceOf(R"("continuous": {"log": true}, "distribution": {"lognormal": {"mean": 1, "stddev": 1}})");
  EXPECT_NEAR(FunctionsAt(lognormal, std::exp(t * std::sqrt(std::log(2)) - std::log(2) / 2))(3), hermite(3), 1e-6);
}

TEST(PolynomialBasis, IsOrthonormalOnSkewedSamplesAndOnLabels) {
  const Vector sample = Rng(1).Normal(500, 1).array().exp();
  const Matrix values = Family::Polynomials({sample, Vector::Constant(500, 1.0 / 500)}, 8).Evaluate(sample, 9);
  EXPECT_TRUE(Matrix(values.transpose() * values / 500).isIdentity(1e-6));

  const Matrix contrasts = Family::Contrasts(5).Evaluate(Vector::LinSpaced(5, 0, 4), 5);
  EXPECT_TRUE(Matrix(contrasts.transpose() * contrasts / 5).isIdentity(1e-12));
}

TEST(PolynomialBasis, ThreeLevelsSupportDegreeTwo) {
  EXPECT_EQ(Family::Polynomials(SpaceOf(R"("discrete": {"values": [1, 2, 7]})").Marginal(0), 9).size(), 3);
}

TEST(PolynomialBasis, TruncatesByTheQNorm) {
  const PolynomialBasis basis(Ok(Space::Create(Box(3, 0, 1))), 5);
  EXPECT_THAT(basis.Terms({5, 1}, 56), testing::Optional(testing::SizeIs(56)));
  EXPECT_THAT(basis.Terms({5, 0.75}, 56), testing::Optional(testing::SizeIs(32)));
  EXPECT_THAT(basis.Terms({5, 0.5}, 56), testing::Optional(testing::SizeIs(19)));
  EXPECT_FALSE(basis.Terms({5, 1}, 55));
}

TEST(SparseBayes, MatchesTheClosedFormForOneTerm) {
  SparseModel model{.noise = {.misfit = 0}};
  const Regression fit =
      SelectTerms(Matrix::Ones(4, 1), Vector::Zero(1), Matrix::Constant(4, 1, 2), Vector::Ones(4), model, Work());
  EXPECT_NEAR(model.prior_variances[0], 3.75, 1e-6);
  EXPECT_NEAR(fit.coefficients(0), 1.875, 1e-6);
  EXPECT_NEAR(fit.root.squaredNorm(), 0.234375, 1e-6);
}

TEST(SparseBayes, RecoversExactlyThePlantedTerms) {
  const PolynomialBasis basis(Ok(Space::Create(Box(2, -1, 1))), 6);
  const std::vector<Term> terms = basis.Terms({6, 1}, 100).value_or(std::vector<Term>());
  const Matrix unit = Rng(2).Uniform(60, 2);
  const Matrix x = 2 * unit.array() - 1;
  SparseModel model;
  const Regression fit =
      SelectTerms(basis.Evaluate(terms, unit), Vector::Zero(28), x.col(0) + x.col(0).cwiseProduct(x.col(1)),
                  Vector::Constant(60, kAbsent), model, Work());
  ASSERT_EQ(model.terms.size(), 3);
  EXPECT_EQ(terms[model.terms[1]], (Term{{0, 1}}));
  EXPECT_EQ(terms[model.terms[2]], (Term{{0, 1}, {1, 1}}));
  EXPECT_NEAR(fit.coefficients(1), 1 / std::sqrt(3), 1e-6);
  EXPECT_NEAR(fit.coefficients(2), 1.0 / 3, 1e-6);
}

TEST(SparseBayes, LeaveOneOutMatchesTheWorkedExample) {
  const Vector x = Vector::LinSpaced(5, -1, 1);
  Matrix basis = Matrix::Ones(5, 2);
  basis.col(1) = std::sqrt(3) * x;
  const Regression fit(basis, x.cwiseAbs2(), Vector::Constant(2, 1e12), Vector::Ones(5));
  const Values expected = {1.25, -0.357143, -0.625, -0.357143, 1.25};
  for (Index i = 0; i < 5; ++i) EXPECT_NEAR(fit.residuals(i) / fit.freedom[i], expected[i], 1e-6);
  EXPECT_NEAR(fit.CorrectedError() / 0.175, 9.576450, 1e-6);
}

TEST(SparseBayes, LeaveOneOutEqualsRefittingWithUnequalNoise) {
  Rng rng(3);
  const Matrix basis = rng.Normal(9, 4);
  const Matrix y = rng.Normal(9, 1);
  const Vector prior = rng.Uniform(4, 1);
  const Vector noise = rng.Uniform(9, 1);
  const Regression all(basis, y, prior, noise);
  const Regression others(basis.topRows(8), y.topRows(8), prior, noise.head(8));
  const Vector last = basis.row(8);
  EXPECT_NEAR(all.residuals(8) / all.freedom[8], y(8) - last.dot(others.coefficients.col(0)), 1e-10);
  EXPECT_NEAR(noise[8] / all.freedom[8], noise[8] + Vector(others.root * last).squaredNorm(), 1e-10);
}

TEST(PolynomialChaos, RaisesItsDegreeAsFarAsTheFunctionNeeds) {
  const auto spec = Box(3, -std::numbers::pi, std::numbers::pi);
  EXPECT_LT(TrueError(Study(spec, kChaos).Run(100, Ishigami), Ishigami), 0.01);
  const std::string from_results = R"({"polynomial_chaos": {"from_results": true}})";
  EXPECT_LT(TrueError(Study(spec, from_results).Run(100, Ishigami), Ishigami), 0.1);
  const std::string capped = R"({"polynomial_chaos": {"max_degree": 3}})";
  EXPECT_GT(TrueError(Study(spec, capped).Run(100, Ishigami), Ishigami), 2);
}

TEST(PolynomialChaos, DoesNotExplainNoiseWithSpareTerms) {
  const Simulator truth = [](const Values& x) { return Values{2 * x[0] + 3 * x[1] * x[2]}; };
  Rng rng(4);
  Study study(Box(8, -1, 1), kChaos);
  study.Run(80, [&](const Values& x) { return Values{truth(x)[0] + 0.2 * rng.Normal()}; });
  EXPECT_LT(TrueError(study, truth), 0.13);
  EXPECT_NEAR(study.Predict(Matrix::Zero(1, 8)).responses(0).noise_stddev(), 0.2, 0.05);
}

TEST(PolynomialChaos, FindsManyEffectsOfEqualSize) {
  const Simulator sum = [](const Values& x) { return Values{std::accumulate(x.begin(), x.end(), 0.0)}; };
  EXPECT_LT(TrueError(Study(Box(10, 0, 1), kChaos).Run(16, sum), sum), 1e-4);
  EXPECT_LT(TrueError(Study(Box(50, 0, 1), kChaos).Run(80, sum), sum), 1e-4);
}

TEST(PolynomialChaos, UncertaintyAllowsForTheTermsLeftOut) {
  double covered = 0;
  for (int seed = 0; seed < 5; ++seed) {
    const Simulator truth = [](const Values& x) { return Values{std::exp(x[0] * x[1]) / (1 + x[2] + x[3] * x[4])}; };
    Study study(Box(5, 0, 1), kChaos, seed);
    const Matrix x = Rng(seed).Uniform(200, 5);
    const auto predicted = study.Run(60, truth).Predict(x).responses(0);
    for (int i = 0; i < 200; ++i) {
      const double error = predicted.mean(i) - truth({x(i, 0), x(i, 1), x(i, 2), x(i, 3), x(i, 4)})[0];
      covered += std::abs(error) < 1.96 * predicted.stddev(i);
    }
  }
  EXPECT_GT(covered / 1000, 0.8);
}

TEST(PolynomialChaos, TrustsResultsByTheirErrorBars) {
  const Simulator truth = [](const Values& x) { return Values{x[0] * x[0]}; };
  Study study(Box(1, -1, 1), kChaos);
  study.Run(40, truth).data().stddev.resize(40, 1);
  Rng rng(5);
  for (Index i = 0; i < 40; ++i) {
    const double stddev = i % 3 == 0 ? 0.001 : i % 3 == 1 ? 0.3 : 3;
    study.data().y(i) += stddev * rng.Normal();
    study.data().stddev(i) = i % 3 == 1 ? kAbsent : stddev;
  }
  EXPECT_LT(TrueError(study, truth), 0.002);
}

TEST(PolynomialChaos, LearnsHowLabelsAndNumbersInteract) {
  v1::SessionSpec spec = Box(1, 0, 1);
  *spec.add_parameters() = Json(R"({"name": "kind", "categorical": {"labels": ["a", "b", "c"]}})");
  const Simulator truth = [](const Values& x) { return Values{x[1] == 1 ? x[0] * x[0] : x[1] - x[0]}; };
  EXPECT_LT(TrueError(Study(spec, kChaos).Run(40, truth), truth), 1e-4);
}

TEST(PolynomialChaos, ManyOutputsShareTheirTerms) {
  v1::SessionSpec spec = Box(2, 1, 2);
  for (int t = 0; t < 100; ++t) spec.mutable_responses(0)->mutable_axis()->add_values(t);
  const Simulator decay = [](const Values& x) {
    Values series;
    for (int t = 0; t < 100; ++t) series.push_back(x[0] * std::exp(-x[1] * t / 30));
    return series;
  };
  Study study(spec, kChaos);
  EXPECT_EQ(study.Run(50, decay).campaign().Fit()->blocks().size(), 1);
  for (const int t : {0, 30, 99}) EXPECT_LT(TrueError(study, decay, t), 2e-4) << t;
}

TEST(PolynomialChaos, RefitsAlikeFromItsState) {
  Study study(Box(3, -3, 3), kChaos);
  const Data& data = study.Run(50, Ishigami).data();
  const auto fit = [&](bool retune, v1::Checkpoint::Member& state) {
    const auto& options = study.campaign().strategy.custom().surrogate().polynomial_chaos();
    return FitPolynomialChaos(options, study.campaign().space, data, retune, state, Work())->Mean(data.x);
  };
  v1::Checkpoint::Member state;
  const Matrix searched = fit(true, state);
  EXPECT_EQ(fit(false, state), searched);
  state.mutable_indices()->Truncate(4);
  EXPECT_EQ(fit(false, state), searched);
}

TEST(PolynomialChaos, RefusesBadOptionsAndVastBases) {
  const Space space = Ok(Space::Create(Box(100, 0, 1)));
  const auto resolve = [&](const std::string& fields) {
    v1::Surrogate::PolynomialChaos options = Json("{$0}", fields);
    Violations violations;
    ResolvePolynomialChaos(options, space, "chaos", violations);
    return violations.ToStatus("INVALID_SPEC");
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_TRUE(resolve("").ok());
  EXPECT_TRUE(resolve(R"("degree": 3)").ok());
  EXPECT_THAT(resolve(R"("degree": 30, "q_norm": 1)"), IsError(kInvalid, "more than 10000 terms"));
  EXPECT_THAT(resolve(R"("degree": 0)"), IsError(kInvalid, "chaos.degree"));
  EXPECT_THAT(resolve(R"("max_degree": 4000000000)"), IsError(kInvalid, "is 4000000000"));
  EXPECT_THAT(resolve(R"("q_norm": "NaN")"), IsError(kInvalid, "chaos.q_norm"));
  EXPECT_THAT(resolve(R"("degree": 2, "max_degree": 3)"), IsError(kInvalid, "chaos.max_degree"));
}

}  // namespace
}  // namespace sonde::test
