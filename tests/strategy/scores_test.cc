// Each score against a worked answer.
#include <numbers>

#include "absl/strings/str_replace.h"
#include "numeric/linalg.h"
#include "strategy/batch.h"
#include "strategy/lab.h"
#include "support/models.h"

namespace sonde::test {
namespace {

using testing::ElementsAre;

// Runs at 0 and 1 with values 0 and 1, under a noise-free process with an RBF kernel of length 0.5.
class TwoRuns : public Lab {
 public:
  explicit TwoRuns(const std::string& fields = "") : Lab(Cube(1, fields)) { Import(Column({0, 1}), Column({0, 1})); }

  static std::shared_ptr<const Posterior> Model() { return FixedRbf(Column({0, 1}), Column({0, 1}), 0.5, 1e-12); }
  std::vector<double> Of(const std::string& score) { return Listed(Values(score, Column({0.25, 0.6, 0.9}), Model())); }
  std::vector<double> Picks(int count) {
    std::vector<double> picks;
    for (const Suggestion& pick : ChooseBatch(StepWith(Model()), Untried(campaign(), {}), count, count)) {
      picks.push_back(pick.setting[0]);
    }
    return picks;
  }
};

// The same prediction everywhere, with given leave-one-out means and the basis (1, √3 (2x − 1)).
class Flat : public Member {
 public:
  Flat(RowVector mean, Vector variance, Matrix left_out = {})
      : mean_(std::move(mean)), variance_(std::move(variance)), left_out_(std::move(left_out)) {}

  Matrix Mean(const Matrix& x) const override { return mean_.replicate(x.rows(), 1); }
  Projection Project(const Matrix& x) const override { return {x, Mean(x), Vector::Ones(x.rows()), x}; }
  Matrix Covariance(const Projection& a, const Projection& b) const override { return PriorCovariance(a.x, b.x); }
  Matrix PriorCovariance(const Matrix& a, const Matrix& b) const override { return Matrix::Ones(a.rows(), b.rows()); }
  double noise() const override { return 0; }
  Vector column_variances() const override { return variance_; }
  Prediction LeaveOneOut() const override { return {left_out_, Matrix::Ones(left_out_.rows(), left_out_.cols())}; }
  Matrix Basis(const Matrix& x) const override {
    Matrix basis = Matrix::Ones(x.rows(), 2);
    basis.col(1) = std::numbers::sqrt3 * (2 * x.array() - 1);
    return basis;
  }
  std::size_t bytes() const override { return 0; }

 private:
  RowVector mean_;
  Vector variance_;
  Matrix left_out_;
};

std::shared_ptr<const Posterior> FlatModel(Lab& lab, const std::vector<double>& mean,
                                           const std::vector<double>& variance, const Matrix& left_out = {}) {
  const Data& data = *lab.campaign().data;
  return PosteriorOf(std::make_shared<Flat>(Column(mean).transpose(), Column(variance), left_out), data.x, data.y);
}

TEST(VarianceScores, MatchTheWorkedExample) {
  TwoRuns lab(R"("pool": {"columns": [{"name": "x0", "numbers": [0.25, 0.6, 0.9]}]},
                 "strategy": {"custom": {"surrogate": {"gaussian_process": {}}}})");
  EXPECT_THAT(lab.Of("variance"), Near({0.178298, 0.318976, 0.034874}));
  EXPECT_THAT(lab.Of("eigf"), Near({0.222000, 0.426171, 0.035704}));
  EXPECT_THAT(lab.Of("alc"), Near({0.151726, 0.164655, 0.132375}));
  EXPECT_THAT(lab.Of("mi"), Near({0.105671, 0.218421, 0.021201}));
  EXPECT_NEAR(lab.Of("entropy")[1], 0.5 * std::log(2 * std::numbers::pi * std::numbers::e * 0.318976), 1e-5);
}

TEST(VarianceScores, ABatchConditionsOnItsPicks) {
  TwoRuns lab(R"("pool": {"columns": [{"name": "x0", "numbers": [0.25, 0.5, 0.51]}]},
                 "strategy": {"custom": {"exploit": {"variance": {}}}})");
  EXPECT_THAT(lab.Picks(2), ElementsAre(0.5, 0.25));
  lab.campaign().pending = Column({0.5});
  EXPECT_THAT(lab.Picks(1), ElementsAre(0.25));
}

TEST(Annealing, FindsThePeakOfTheVariance) {
  TwoRuns lab(R"("strategy": {"custom": {"candidates": {"dual_annealing": {}}, "exploit": {"variance": {}}}})");
  const Suggestion pick = ChooseBatch(lab.StepWith(TwoRuns::Model()), Untried(lab.campaign(), {}), 1, 1)[0];
  EXPECT_NEAR(pick.setting[0], 0.5, 1e-4);
  EXPECT_NEAR(pick.explanation.exploit_score(), 0.351946, 1e-6);
}

TEST(DistanceScores, SpaceFillingPenalisesRepeatedCoordinates) {
  Lab lab(Cube(2));
  lab.Import(Matrix{{0, 0}, {1, 1}}, Column({0, 1}));
  EXPECT_THAT(Listed(lab.Values("space_filling", Matrix{{0.5, 0.5}, {1, 0}, {0.2, 0.7}})),
              Near({1.008819, 0.366025, 0.566471}));
}

TEST(DistanceScores, VoronoiWeighsCellsAndPicksTheLargestOnesFarEnd) {
  Lab lab(Cube(1, R"("strategy": {"opening": {"size": 3},
                                  "custom": {"candidates": {"voronoi": {}}, "explore": {"voronoi": {}}}})"));
  lab.Import(Column({0.1, 0.3, 0.7}), Column({0, 1, 0}));
  EXPECT_THAT(Listed(lab.Values("voronoi", Column({0.05, 0.45, 0.9}))), Near({0.2, 0.3, 0.5}, 0.01));
  EXPECT_GT(lab.Suggest(1)(0), 0.99);
}

TEST(DistanceScores, IgsIsTheLeastProductOfDistances) {
  // The means are 0.209048, 0.672593 and 0.971204.
  EXPECT_THAT(TwoRuns().Of("igs"), Near({0.25 * 0.209048, 0.4 * 0.327407, 0.1 * 0.028796}));
}

TEST(ErrorScores, LoocvIgnoresTheErrorsSigns) {
  const Matrix x = Column({0, 0.25, 0.5, 0.75, 1});
  const Matrix y = Column({1, 0.25, 0, 0.25, 1}) / std::sqrt(0.175);
  const Matrix errors = Column({1.25, -0.357143, -0.625, -0.357143, 1.25}) / std::sqrt(0.175);
  const auto values = [&](const RowVector& signs, const std::string& responses) {
    Lab lab(Cube(1, responses));
    lab.Import(x, y * signs);
    const std::vector<double> ones(signs.size(), 1);
    const auto model = FlatModel(lab, ones, ones, (y - errors) * signs);
    EXPECT_THAT(Listed(LeaveOneOutErrors(*model)), Near(Listed(errors.cwiseAbs())));
    return Listed(lab.Values("loocv", Column({0.02, 0.3, 0.98}), model));
  };
  const std::vector<double> plain = values(RowVector::Ones(1), "");
  EXPECT_GT(plain[0], plain[1]);
  EXPECT_THAT(values(-RowVector::Ones(1), ""), Near(plain));
  EXPECT_THAT(values(RowVector{{1, -1}}, R"("responses": [{"name": "y"}, {"name": "z"}])"), Near(plain));
}

TEST(ErrorScores, QbcIsTheWidestGapBetweenThePapersTenKernels) {
  Lab lab(Cube(1));
  const Matrix x = Vector::LinSpaced(12, 0, 1);
  lab.Import(x, (x.array() > 0.5).cast<double>() + 0.2 * (9 * x.array()).sin());
  const Matrix at = Column({0.13, 0.47, 0.8});
  Matrix means(3, 0);
  for (const char* kernels : {"1", "2", "3", "4", "5", "6", "1, 3", "1, 4", "2, 3", "2, 4"}) {
    v1::Surrogate::GaussianProcess options =
        Json(R"({"kernels": [$0], "shared_length_scale": true, "maximum_likelihood": true})", kernels);
    if (options.kernels(0) != v1::Surrogate::GaussianProcess::DOT_PRODUCT) options.set_signal_variance(1);
    means.conservativeResize(3, means.cols() + 1);
    means.rightCols(1) = FitProcess(lab.campaign(), kernels, options, lab.campaign().data)->Mean(at, Work());
  }
  const Vector gaps = (means.rowwise().maxCoeff() - means.rowwise().minCoeff()) / lab.campaign().Fit()->scale()[0];
  EXPECT_THAT(Listed(lab.Values("qbc", at)), Near(Listed(gaps), 0.02));
}

TEST(CalibrationScores, MatchTheWorkedExample) {
  Lab lab(Cube(1, R"("responses": [{"name": "a", "observed": {"value": 1, "stddev": 1}},
                                   {"name": "b", "observed": {"value": 0, "stddev": 0.7071067811865476}},
                                   {"name": "unobserved"}])"));
  lab.Import(Column({0}), Matrix{{0, 0, 0}});
  const auto of = [&](const std::string& score) {
    return lab.Values(score, Column({0.5}), FlatModel(lab, {0, 1, 7}, {1, 0.25, 3}))[0];
  };
  EXPECT_THAT((std::vector{of("bme"), of(R"({"dkl": {"literal": true}})"), of("ie"), of("dic")}),
              Near({-2.957276, 0.479862, -1.595424, -5.788163}));
  EXPECT_THAT((std::vector{of("bayes_risk"), of("dpp"), of("app")}), Near({-5.895473, 2.484907, 0.405465}));
  EXPECT_NEAR(of("dkl"), -2.957276 + std::log(0.479862), 1e-5);
}

TEST(CalibrationScores, NeitherUnderflowNorCancel) {
  const auto of = [](const std::string& score, double observed, double variance) {
    Lab lab(
        Cube(1, absl::Substitute(R"("responses": [{"name": "y", "observed": {"value": $0, "stddev": 1}}])", observed)));
    lab.Import(Column({0}), Column({0}));
    return lab.Values(score, Column({0.5}), FlatModel(lab, {0}, {variance}))[0];
  };
  const std::string literal = R"({"dkl": {"literal": true}})";
  EXPECT_NEAR(of("bme", 1000, 1), -250001.265512, 1e-6);
  EXPECT_NEAR(of(literal, 1000, 1), 125000.096574, 1e-6);
  EXPECT_TRUE(std::isfinite(of("bayes_risk", 1000, 1)));
  EXPECT_NEAR(of(literal, 0, 1e-10) / 1e-20, 0.25, 1e-6);
}

TEST(AlphabeticScores, MatchTheWorkedExample) {
  Lab lab(Cube(1));
  lab.Import(Column({0, 0.5}), Column({0, 0}));
  const auto of = [&](const char* score) {
    return Listed(lab.Values(score, Column({0.25, 0.75, 1}), FlatModel(lab, {0}, {1})));
  };
  EXPECT_THAT(of("d_optimal"), Near({1.5, 3.5, 6}));
  EXPECT_THAT(of("a_optimal"), Near({-1.5, -0.642857, -0.5}));
  EXPECT_THAT(of("k_optimal"), Near({-8, -1.776326, -2}));
}

// With one process, the score is that of the model that a test supplies.
constexpr char kMaximize[] = R"("responses": [{"name": "y", "goal": {"maximize": {}}}],
                                "strategy": {"custom": {"surrogate": {"gaussian_process": {}}}})";

double Excess(double mean, double stddev) {
  const double u = mean / stddev;
  return stddev *
         (std::exp(-u * u / 2) / std::sqrt(2 * std::numbers::pi) + u * std::erfc(-u / std::numbers::sqrt2) / 2);
}

TEST(Improvement, IsTheTextbookFormulaWithoutNoise) {
  EXPECT_NEAR(TwoRuns(kMaximize).Of("expected_improvement")[1], std::log(Excess(0.672593 - 1, std::sqrt(0.318976))),
              1e-4);
  TwoRuns down(absl::StrReplaceAll(kMaximize, {{"maximize", "minimize"}}));
  EXPECT_NEAR(down.Of("expected_improvement")[0], std::log(Excess(-0.209048, std::sqrt(0.178298))), 1e-4);
}

TEST(Improvement, StillRanksWhereItUnderflows) {
  Lab lab(Cube(1, kMaximize));
  const Matrix x = Column({0, 1});
  const Matrix y = Column({0, 100});
  const Vector values =
      lab.Import(x, y).Values("expected_improvement", Column({0.05, 0.1, 0.2}), FixedRbf(x, y, 0.5, 1e-12));
  EXPECT_TRUE(values.allFinite());
  EXPECT_LT(values[2], -1000);
  EXPECT_TRUE(std::ranges::is_sorted(values));
}

TEST(Improvement, UnderNoiseAgreesWithJointDraws) {
  Lab lab(Cube(1, kMaximize));
  const Matrix x = Column({0.1, 0.4, 0.5, 0.6});
  const Matrix y = Column({0, 0.9, 2, 0.7});  // a lucky third result, which is no rival to beat
  const auto model = FixedRbf(x, y, 0.3, 0.3);
  lab.Import(x, y).campaign().pending = Column({0.7});
  const Matrix all = Column({0.1, 0.4, 0.5, 0.6, 0.7, 1});
  Rng rng(1);
  const Matrix draws = (JitteredCholesky(model->Covariance(0, all, all)) * rng.Normal(6, 40'000)).colwise() +
                       model->Mean(all, Work()).col(0);
  const double expected = (draws.row(5) - draws.topRows(5).colwise().maxCoeff()).cwiseMax(0).mean();
  double mean = 0;
  for (int i = 0; i < 50; ++i, ++lab.campaign().version) {
    mean += std::exp(lab.Values("expected_improvement", Column({1}), model)[0]) / 50;
  }
  EXPECT_NEAR(mean, expected, 0.1 * expected);
  lab.campaign().pending.resize(0, 1);
  EXPECT_LT(lab.Values("expected_improvement", Column({0.5001}), model)[0], std::log(expected) - 4);  // beside a result
}

TEST(Goals, OptimisationKeepsAnotherResponsesLimit) {
  Lab lab(Cube(2, R"("responses": [{"name": "conductivity", "goal": {"maximize": {}}},
                                   {"name": "viscosity", "limits": {"max": 50}}])"));
  for (int i = 0; i < 20; ++i) {
    lab.Suggest(1);
    lab.Measure([](const RowVector& x) { return RowVector{{x[0] + x[1], 100 * x.squaredNorm()}}; });
  }
  const Matrix& y = lab.campaign().data->y;
  EXPECT_GT((y.col(1).array() <= 50).select(y.col(0), 0).maxCoeff(), 0.98);  // 1 at (0.5, 0.5), and 2 without the limit
}

TEST(Goals, APlateStaysNearAPeakThatIsRoughlyKnown) {
  Lab lab(Cube(2, R"("responses": [{"name": "y", "goal": {"maximize": {}}}])"));
  Rng rng(1);
  const auto height = [](const RowVector& x) { return 100 * std::exp(-4 * (x.array() - 0.6).square().sum()); };
  for (int plate = 0; plate < 3; ++plate) {
    const Matrix wells = lab.Suggest(24);
    lab.Measure([&](const RowVector& x) { return RowVector::Constant(1, height(x) + rng.Normal()); });
    if (plate < 2) continue;
    EXPECT_GE((lab.campaign().data->y.bottomRows(24).array() > 85).count(), 20);
    EXPECT_GT(Closest(wells), 0.01);
  }
}

TEST(Goals, AThresholdDrawsSuggestionsToItsContourAndLimitsToTheWindowsEdges) {
  for (const char* responses : {R"({"name": "r", "goal": {"threshold": 0.7}}, {"name": "s"})",
                                R"({"name": "r", "limits": {"max": 0.7}}, {"name": "s", "limits": {"min": 0.25}})"}) {
    Lab lab(Cube(2, absl::StrCat(R"("responses": [)", responses, "]")));
    const bool window = lab.campaign().outputs.has_limits();
    int on_edge = 0;
    for (int i = 0; i < 30; ++i) {
      const Matrix x = lab.Suggest(1);
      lab.Measure([](const RowVector& x) { return RowVector{{x.norm(), x[0] + 0.05 * std::sin(9 * x[1])}}; });
      const RowVector y = lab.campaign().data->y.bottomRows(1);
      const double outside = window ? std::max(y[0] - 0.7, 0.25 - y[1]) : y[0] - 0.7;
      on_edge += i >= 15 && std::abs(outside) < 0.1 ? 1 : 0;
    }
    EXPECT_GE(on_edge, 11) << responses;  // of 15; the band covers under a third of the square
  }
}

TEST(Goals, WaitForTheirResponseByMapping) {
  Lab lab(Cube(1, R"("responses": [{"name": "quick"}, {"name": "slow", "goal": {"maximize": {}}}])"));
  lab.Suggest(6);
  lab.Measure([](const RowVector& x) { return RowVector{{std::sin(6 * x[0]), kAbsent}}; });
  const Matrix at = Column({0.11, 0.52});
  EXPECT_EQ(lab.Values("expected_improvement", at), lab.Values("alc", at));
}

}  // namespace
}  // namespace sonde::test
