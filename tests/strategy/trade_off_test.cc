#include "strategy/trade_off.h"

#include <boost/math/special_functions/beta.hpp>

#include "strategy/bheem.h"
#include "strategy/lab.h"
#include "support/models.h"

namespace sonde::test {
namespace {

std::string Rule(const std::string& rule) {
  return R"("strategy": {"custom": {"surrogate": {"gaussian_process": {}}, "trade_off": )" + rule + "}}";
}

RowVector Wave(const RowVector& x) { return RowVector::Constant(1, std::sin(9 * x[0])); }

TEST(Scaling, RanksShareTiesAndPutUndefinedLast) {
  const auto rank = [](const std::vector<double>& values) { return Scaled(Column(values), v1::Composition::RANK); };
  EXPECT_THAT(Listed(0.5 * rank({3, 2, 1}) + 0.5 * rank({1, 5, 4})), Near({0.5, 0.75, 0.25}));
  EXPECT_THAT(Listed(rank({2, kAbsent, 2, -1e300, 9})), Near({0.625, 0, 0.625, 0.25, 1}));
  EXPECT_THAT(Listed(rank({4, 4, 4})), Near({0.5, 0.5, 0.5}));
}

TEST(Scaling, RangesSpanTheFiniteValues) {
  EXPECT_THAT(Listed(Scaled(Column({1, 5, 4, kAbsent}), v1::Composition::RANGE)), Near({0, 1, 0.75, 0}));
  EXPECT_THAT(Listed(Scaled(Column({4, 4}), v1::Composition::RANGE)), Near({0.5, 0.5}));
}

TEST(TradeOff, EpsilonFallsOverTheBatchesThatTheBudgetAllows) {
  Lab lab(Cube(1, R"("budget": 16, )" + Rule(R"({"epsilon_decreasing": {"epsilon": 1e-8}})")));
  lab.Suggest(5);
  std::vector<double> logs;
  for (const int count : {3, 3, 3, 2}) {
    lab.Measure(Wave);
    lab.Suggest(count);
    logs.push_back(std::log(lab.batch()[0].explanation.explore_weight()));
  }
  EXPECT_THAT(logs, Near({0, std::log(2.154e-3), std::log(4.642e-6), std::log(1e-8)}, 1e-3));
}

TEST(TradeOff, ProbabilisticExploresEverLess) {
  Lab lab(Cube(1, Rule(R"({"probabilistic": {}})")));
  const Step& step = lab.Import(Column({0, 1}), Column({0, 1})).StepWith();
  for (const int t : {0, 1, 4}) {
    lab.campaign().step = t;
    double share = 0;
    for (int i = 0; i < 2'000; ++i, ++lab.campaign().version) share += ExploreWeight(step, 1).value_or(-1) / 2'000;
    EXPECT_NEAR(share, std::pow(0.7, t), 0.04);
  }
}

TEST(TradeOff, AdaptiveComparesTheSurpriseWithTheEarlierModelsError) {
  EXPECT_DOUBLE_EQ(AdaptiveWeight(1, 4), 0.87625);
  EXPECT_EQ(AdaptiveWeight(0, 0), 0.5);
  EXPECT_NEAR(AdaptiveWeight(1, 0), 0.01, 1e-12);

  Lab lab(Cube(1, Rule(R"({"adaptive": {}})")));
  lab.Import(Column({0, 0.2, 0.5, 0.7, 1}), Column({0, 1, -1, 0.3, 0.5}));
  EXPECT_EQ(ExploreWeight(lab.StepWith(), 1), 0.5);
  const double promised = -1 - lab.campaign().Fit()->LeaveOneOut().mean(2, 0);
  lab.Import(Column({0.45}), Column({2}));
  lab.campaign().steps.back() = 0;
  lab.campaign().predicted(5, 0) = 2 - promised / 2;
  EXPECT_NEAR(ExploreWeight(lab.StepWith(), 1).value_or(-1), 0.87625, 1e-3);
}

TEST(TradeOff, AScoreWithoutWeightIsNotComputed) {
  Lab lab(
      Cube(1, R"("strategy": {"custom": {"explore": {"qbc": {}}, "trade_off": {"fixed": {"explore_weight": 0}}}})"));
  lab.Suggest(5);
  lab.Measure(Wave);
  lab.Suggest(1);
  EXPECT_FALSE(lab.batch()[0].explanation.has_explore_score());
  EXPECT_EQ(lab.campaign().fitter.changed().size(), 1);
}

TEST(Bheem, TheEnvelopeNamesTheWinnerOfEveryWeight) {
  Rng rng(3);
  for (int round = 0; round < 20; ++round) {
    // Coarse values give ties and lines that meet in one point.
    const Matrix scores = (rng.Uniform(60, 2) * (round % 2 == 0 ? 5 : 1e6)).array().round();
    const std::vector<Reign> reigns = UpperEnvelope(scores.col(0), scores.col(1));
    double reached = 0;
    for (const Reign& reign : reigns) {
      EXPECT_EQ(reign.from, reached);
      reached = reign.to;
      for (const double eta : {reign.from, reign.to}) {
        const Vector totals = eta * scores.col(0) + (1 - eta) * scores.col(1);
        EXPECT_NEAR(totals[reign.entry], totals.maxCoeff(), 1e-6);
      }
    }
    EXPECT_EQ(reached, 1);
  }
}

TEST(Bheem, IndependenceIgnoresTheNoise) {
  Lab lab(Cube(1));
  const Matrix x = Column({0, 1});
  const Step& step = lab.Import(x, x).StepWith(FixedRbf(x, x, 0.5, 0.3));
  EXPECT_THAT(Listed(LinearIndependence(step, Column({0.25, 0.6, 1}))), Near({0.178298, 0.318976, 0}));
}

// The posterior mean of η within the passing intervals, from Beta distribution functions averaged over the shapes.
double MeanByQuadrature(const std::vector<Reign>& passed, double least, double most) {
  constexpr int kNodes = 40;
  const auto node = [&](int i) { return least + (most - least) * (i + 0.5) / kNodes; };
  double mass = 0;
  double moment = 0;
  for (int i = 0; i < kNodes * kNodes; ++i) {
    const double a = node(i / kNodes);
    const double b = node(i % kNodes);
    for (const Reign& reign : passed) {
      mass += boost::math::ibeta(a, b, reign.to) - boost::math::ibeta(a, b, reign.from);
      moment += a / (a + b) * (boost::math::ibeta(a + 1, b, reign.to) - boost::math::ibeta(a + 1, b, reign.from));
    }
  }
  return moment / mass;
}

v1::WeightPosterior Sample(const std::vector<Reign>& passed, int length, int seed, double least = 0.1,
                           double most = 5) {
  Rng rng(seed);
  return SampleWeight(
      Json(R"({"tau": 0.1, "shape_min": $0, "shape_max": $1, "chain_length": $2})", least, most, length), passed, rng,
      Work());
}

TEST(Bheem, TheSamplerAgreesWithQuadrature) {
  const std::vector<std::vector<Reign>> cases = {
      {{0, 1}}, {{0.7, 1}}, {{0, 0.02}}, {{0, 0.03}, {0.9, 1}}, {{0.1, 0.11}, {0.8, 0.83}}, {{0, 0.3}, {0.99, 1}}};
  for (const std::vector<Reign>& passed : cases) {
    const v1::WeightPosterior found = Sample(passed, 100'000, 1);
    const double error = found.stddev() / std::sqrt(found.effective_samples());
    EXPECT_NEAR(found.mean(), MeanByQuadrature(passed, 0.1, 5), 4 * error + 1e-4) << passed.back().from;
    EXPECT_LT(error, 0.01);
    EXPECT_NEAR(found.r_hat(), 1, 0.01);
    EXPECT_GE(found.lower(), passed.front().from);
    EXPECT_LE(found.upper(), passed.back().to);
    EXPECT_FALSE(found.prior_used());
  }
  EXPECT_NEAR(Sample({{0.5, 1}}, 100'000, 1, 0.2, 0.6).mean(), MeanByQuadrature({{0.5, 1}}, 0.2, 0.6), 0.005);
}

TEST(Bheem, TheDefaultChainIsLongEnoughAndKnowsItsError) {
  double squared = 0;
  double claimed = 0;
  for (int seed = 0; seed < 50; ++seed) {
    const v1::WeightPosterior found = Sample({{0, 1}}, 2'000, seed);
    squared += std::pow(found.mean() - 0.5, 2) / 50;
    claimed += found.stddev() * found.stddev() / found.effective_samples() / 50;
  }
  EXPECT_LT(std::sqrt(squared), 0.025);
  EXPECT_NEAR(std::log(squared / claimed), 0, std::log(2));
}

TEST(Bheem, SaysWhenNoWeightPasses) {
  Lab lab(Cube(1, R"("strategy": {"bheem": {"nu": 1}})"));
  lab.Suggest(12);
  lab.Measure(Wave);
  lab.Suggest(1);
  const v1::Explanation& why = lab.batch()[0].explanation;
  EXPECT_TRUE(why.weight_posterior().prior_used());
  EXPECT_EQ(why.explore_weight(), 0.5);
  EXPECT_TRUE(why.has_explore_score() && why.has_exploit_score());
}

}  // namespace
}  // namespace sonde::test
