#include <thread>

#include "space/spaces.h"
#include "support/specs.h"

namespace sonde::test {
namespace {

constexpr char kUnitRange[] = R"("continuous": {"min": 0, "max": 1})";

testing::AssertionResult AllRunnable(const v1::SessionSpec& spec, const Matrix& settings) {
  for (Index i = 0; i < settings.rows(); ++i) {
    const std::string fault = Fault(spec, RowOf(settings, i));
    if (!fault.empty()) return testing::AssertionFailure() << "row " << i << ": " << fault;
  }
  return testing::AssertionSuccess();
}

v1::SessionSpec With(v1::SessionSpec spec, const std::vector<std::string>& constraints) {
  for (const std::string& constraint : constraints) *spec.add_constraints() = Json("$0", constraint);
  return spec;
}

// Each share of a uniform point in a simplex of `corners` corners is Beta(1, corners - 1).
void ExpectUniformInSimplex(const Matrix& shares, double corners) {
  const double variance = (corners - 1) / (corners * corners * (corners + 1));
  for (Index j = 0; j < shares.cols(); ++j) {
    EXPECT_NEAR(shares.col(j).mean(), 1 / corners, 0.1 / corners) << j;
    EXPECT_NEAR(Variance(shares.col(j)), variance, 0.3 * variance) << j;
  }
}

TEST(Region, ThinCornerIsUniformAndNeverOverItsLimit) {
  const Matrix settings = Spread(Make(Alike(10, kUnitRange, R"("max": 1)")), 4000);
  ExpectUniformInSimplex(settings, 11);
  EXPECT_LE(settings.rowwise().sum().maxCoeff(), 1);
  EXPECT_EQ(Distinct(settings).size(), 4000);
}

TEST(Region, MixturesOfAnyWidthAreUniform) {
  for (const int count : {2, 3, 10, 100}) {
    const v1::SessionSpec spec = Alike(count, kUnitRange, R"("min": 1, "max": 1)");
    const Matrix settings = Spread(Make(spec), 4000);
    ExpectUniformInSimplex(settings, count);
    EXPECT_LT((settings.rowwise().sum().array() - 1).abs().maxCoeff(), 1e-14);
  }
}

TEST(Region, AThinSlabAndAnEqualityInTwoHalvesAreBothFilled) {
  ExpectUniformInSimplex(Spread(Make(Alike(4, kUnitRange, R"("min": 0.999999, "max": 1)")), 4000), 4);
  const v1::SessionSpec halves =
      With(Alike(3, kUnitRange, R"("max": 1)"), {R"({"coefficients": {"x0": 3, "x1": 3, "x2": 3}, "min": 3})"});
  ExpectUniformInSimplex(Spread(Make(halves), 4000), 3);
}

TEST(Region, AnOrderOfTenInputsGivesTheirOrderStatistics) {
  v1::SessionSpec spec = Alike(10, kUnitRange);
  for (int j = 0; j < 9; ++j)
    *spec.add_constraints() = Json(R"({"coefficients": {"x$0": 1, "x$1": -1}, "max": 0})", j, j + 1);
  const Matrix settings = Spread(Make(spec), 4000);
  EXPECT_TRUE(AllRunnable(spec, settings));
  for (int j = 0; j < 10; ++j) EXPECT_NEAR(settings.col(j).mean(), (j + 1) / 11.0, 0.03);
}

TEST(Region, FollowsTheInputDistribution) {
  // Three standard normals, given their sum.
  const Space space = Make(Alike(3, R"("continuous": {}, "distribution": {"normal": {"mean": 0, "stddev": 1}})",
                                 R"("min": 0.3, "max": 0.3)"));
  const Matrix settings = Spread(space, 6000);
  for (int j = 0; j < 3; ++j) {
    EXPECT_NEAR(settings.col(j).mean(), 0.1, 0.05);
    EXPECT_NEAR(Variance(settings.col(j)), 2.0 / 3, 0.06);
  }
}

TEST(Region, EveryShareOfALogarithmicMixtureLeadsInTurn) {
  const Matrix settings =
      Spread(Make(Alike(6, R"("continuous": {"min": 1e-6, "max": 1, "log": true})", R"("min": 1, "max": 1)")), 6000);
  for (int j = 0; j < 6; ++j) {
    EXPECT_NEAR(settings.col(j).mean(), 1.0 / 6, 0.07);
    EXPECT_GT((settings.col(j).array() < 1e-3).count(), 1500);
  }
}

TEST(Region, SteppedMixtureSumsExactlyAndReachesAllItsSettingsEvenly) {
  const Space space =
      Make(Alike(3, R"("continuous": {"min": 10, "max": 100, "step": 10})", R"("min": 100, "max": 100)"));
  const Matrix settings = Spread(space, 7200);
  EXPECT_TRUE((settings.rowwise().sum().array() == 100).all());
  const auto listed = Distinct(space.Enumerate(36).value());  // 9 choose 2
  EXPECT_EQ(listed.size(), 36);
  EXPECT_EQ(Distinct(settings), listed);
  EXPECT_NEAR((settings.col(0).array() == 10).count(), 7200 * 8 / 36.0, 160);
  EXPECT_FALSE(space.Enumerate(35));
}

TEST(Region, OptionalIngredientsAreAbsentOrAboveTheirLeast) {
  for (const char* step : {"", R"(, "step": 0.5)"}) {
    const v1::SessionSpec spec =
        Alike(12, absl::StrCat(R"("continuous": {"min": 5, "max": 100, "or_zero": true)", step, "}"),
              R"("min": 100, "max": 100)");
    const Matrix settings = Spread(Make(spec), 2000);
    EXPECT_TRUE(AllRunnable(spec, settings));
    EXPECT_GT(Distinct(settings).size(), 1900);
    for (int j = 0; j < 12; ++j) {
      EXPECT_GT((settings.col(j).array() == 0).count(), 300);
      EXPECT_GT((settings.col(j).array() > 0).count(), 300);
    }
  }
}

TEST(Region, AwkwardCoefficientsStillGiveVariedSettings) {
  const v1::SessionSpec spec =
      With(Alike(4, R"("integer": {"min": 0, "max": 60})"),
           {R"({"coefficients": {"x0": 97, "x1": 101, "x2": 103, "x3": 131}, "min": 12000, "max": 12000})"});
  const Matrix settings = Spread(Make(spec), 1000);
  EXPECT_TRUE(AllRunnable(spec, settings));
  EXPECT_GT(Distinct(settings).size(), 15);
}

TEST(Region, TheIngredientThatMakesUpATotalIsACleanDecimal) {
  v1::SessionSpec spec =
      Alike(3, R"("continuous": {"min": 30, "max": 30.4, "step": 0.1})", R"("min": 100, "max": 100)");
  *spec.mutable_parameters(2)->mutable_continuous() = Json(R"({"min": 0, "max": 100})");
  const Space space = Make(spec);
  const Matrix settings = Spread(space, 1000);
  EXPECT_EQ(Distinct(settings).size(), 25);
  EXPECT_EQ(Distinct(settings), Distinct(space.Enumerate(25).value()));
  EXPECT_THAT(Distinct(settings), testing::Contains(testing::ElementsAre(30.1, 30.2, 39.7)));
}

TEST(Region, ManyRulesOnFineStepsAreNotMistakenForAConflict) {
  v1::SessionSpec spec = Alike(40, R"("continuous": {"min": -1, "max": 1, "step": 0.1})");
  Rng rng(6);
  for (int r = 0; r < 200; ++r) {
    v1::Constraint& constraint = *spec.add_constraints();
    constraint.set_max(1.2);
    for (const v1::Parameter& x : spec.parameters()) (*constraint.mutable_coefficients())[x.name()] = rng.Normal();
  }
  const Matrix settings = Spread(Make(spec), 20);
  EXPECT_TRUE(AllRunnable(spec, settings));
  EXPECT_EQ(Distinct(settings).size(), 20);
}

TEST(Region, ASinglePointIsFoundAndListed) {
  const v1::SessionSpec by_bounds = Alike(10, R"("continuous": {"min": 0.1, "max": 1})", R"("max": 1)");
  const v1::SessionSpec by_equalities = With(Alike(2, kUnitRange, R"("min": 1, "max": 1)"),
                                             {R"({"coefficients": {"x0": 1, "x1": -1}, "min": 0, "max": 0})"});
  for (const auto& [spec, value] : {std::pair(by_bounds, 0.1), std::pair(by_equalities, 0.5)}) {
    const Space space = Make(spec);
    EXPECT_THAT(Distinct(Spread(space, 50)), testing::ElementsAre(testing::Each(value)));
    EXPECT_THAT(Distinct(space.Enumerate(10).value()), testing::ElementsAre(testing::Each(value)));
  }
}

TEST(Region, TolerancesAreRelative) {
  const Matrix settings = Spread(Make(Alike(5, R"("continuous": {"min": 0, "max": 1e-19})", R"("max": 1e-19)")), 4000);
  ExpectUniformInSimplex(settings * 1e19, 6);
}

TEST(Region, EmptyOnesNameTheirConflict) {
  const auto status = [](const v1::SessionSpec& spec) { return Space::Create(spec).status(); };
  const absl::Status by_bounds = status(Alike(2, R"("continuous": {"min": 0.67, "max": 1})", R"("min": 1, "max": 1)"));
  EXPECT_THAT(by_bounds, IsError(kInvalid, "constraint 0 (x0 + x1 = 1): the bounds make its sum at least 1.34"));
  EXPECT_EQ(ReasonOf(by_bounds), "EMPTY_REGION");
  EXPECT_THAT(status(Alike(20, R"("integer": {"min": 0, "max": 100, "step": 5})", R"("min": 102, "max": 102)")),
              IsError(kInvalid, "from 100 straight to 105"));
  EXPECT_THAT(status(Alike(2, R"("continuous": {"min": 6, "max": 9, "or_zero": true})", R"("min": 10, "max": 11)")),
              IsError(kInvalid, "constraint 0 (10 <= x0 + x1 <= 11)"));
  const absl::Status by_pair =
      status(With(Alike(3, kUnitRange), {R"({"coefficients": {"x0": 1, "x1": -1}, "min": 0.001})",
                                         R"({"coefficients": {"x0": 1, "x2": 1}, "max": 1.5})",
                                         R"({"coefficients": {"x0": 2, "x1": -2}, "max": 0})"}));
  EXPECT_THAT(by_pair, IsError(kInvalid, "keeps constraint 0 (x0 - x1 >= 0.001) and constraint 2 (2 x0 - 2 x1 <= 0)"));
}

TEST(Region, FixedValuesLeaveTheRestToMakeUpTheSum) {
  const Space space = Make(Alike(3, R"("continuous": {"min": 0, "max": 0.8})", R"("min": 1, "max": 1)"));
  const Matrix settings = Spread(Ok(space.Fix(RowVector{{0.9, kAbsent, kAbsent}})), 500);
  EXPECT_TRUE((settings.col(0).array() == 0.9).all());
  EXPECT_NEAR(settings.col(1).mean(), 0.05, 0.005);
  EXPECT_LT((settings.rowwise().sum().array() - 1).abs().maxCoeff(), 1e-15);
  EXPECT_THAT(space.Fix(RowVector{{0.1, 0.05, kAbsent}}).status(),
              IsError(kInvalid, "with x0 = 0.1, x1 = 0.05, no setting"));
}

TEST(Region, SnapComesCloseToTheProjection) {
  Rng rng(3);
  for (const char* limits : {R"("min": 2.5, "max": 2.5)", R"("max": 2.5)"}) {
    const Matrix targets = rng.Uniform(100, 5).array() * 0.2 + 0.55;
    const Matrix snapped = Make(Alike(5, kUnitRange, limits)).Snap(targets, rng);
    for (Index i = 0; i < targets.rows(); ++i) {
      EXPECT_LT((snapped.row(i) - targets.row(i)).norm(), 1.1 * (targets.row(i).sum() - 2.5) / std::sqrt(5));
      EXPECT_NEAR(snapped.row(i).sum(), 2.5, 1e-12);
    }
  }
}

TEST(Region, CornersOfTheCubeLeadToFaces) {
  Rng rng(4);
  const Matrix corners = rng.Uniform(200, 4).array().round();
  const Matrix settings = Make(Alike(4, kUnitRange, R"("min": 1, "max": 1)")).Place(corners, rng);
  EXPECT_TRUE((settings.rowwise().minCoeff().array() == 0).all());
}

TEST(Region, ThreadsAndEarlierCallsChangeNothing) {
  const v1::SessionSpec spec =
      Alike(6, R"("continuous": {"min": 1, "max": 90, "step": 1, "or_zero": true})", R"("min": 100, "max": 100)");
  const Matrix expected = Spread(Make(spec), 200);
  const Space shared = Make(spec);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      EXPECT_FALSE(shared.Enumerate(100));
      EXPECT_TRUE(Spread(shared, 200) == expected);
      EXPECT_TRUE(Spread(Make(spec), 200) == expected);
    });
  }
}

TEST(Region, RepairsSettingsWhoseParametersDifferByHundredsOfDecades) {
  const Space space = Make(Json(R"({
    "parameters": [{"name": "a", "continuous": {"min": 1e-9, "max": 5.7e-9}},
                   {"name": "b", "continuous": {"min": 1e-149, "max": 8.9, "step": 0.4, "log": true}}],
    "constraints": [{"coefficients": {"a": 1e9, "b": 1}, "min": 8, "max": 8}]})"));
  Rng rng(1);
  const Matrix snapped = space.Snap(Matrix{{1e-9, 1e-149}}, rng);
  ASSERT_EQ(snapped.rows(), 1);
  EXPECT_EQ(space.Objection(snapped.row(0)), "");
}

TEST(Region, RandomSpacesGiveOnlyRunnableSettings) {
  for (int seed = 0; seed < 400; ++seed) {
    const RandomSpace random(seed);
    SCOPED_TRACE(random.spec.ShortDebugString());
    const absl::StatusOr<Space> space = Space::Create(random.spec);
    ASSERT_TRUE(space.ok()) << space.status();
    Rng rng(seed);
    const Matrix unit = (rng.Uniform(60, space->dimension()).array() * 1.4 - 0.2).max(0).min(1);
    const Matrix placed = space->Place(unit, rng);
    ASSERT_TRUE(AllRunnable(random.spec, placed));
    ASSERT_TRUE(AllRunnable(random.spec, space->Snap(placed + rng.Normal(60, space->dimension()), rng)));
    for (Index i = 0; i < placed.rows(); ++i) ASSERT_EQ(space->Objection(placed.row(i)), "");

    if (const std::optional<Matrix> listed = space->Enumerate(500)) {
      ASSERT_TRUE(AllRunnable(random.spec, *listed));
      const RowVector planted = RowVector::Map(random.planted.data(), space->dimension());
      EXPECT_LT((listed->rowwise() - planted).rowwise().norm().minCoeff(), 1e-9);
    } else {
      EXPECT_GE(Distinct(Spread(*space, 200)).size(), 20);
    }
    RowVector fixed = RowVector::Constant(space->dimension(), kAbsent);
    fixed[0] = random.planted[0];
    const absl::StatusOr<Space> narrowed = space->Fix(fixed);
    ASSERT_TRUE(narrowed.ok()) << narrowed.status();
    ASSERT_TRUE(AllRunnable(random.spec, Spread(*narrowed, 20)));
  }
}

TEST(Region, ACornerHasRoundNumbers) {
  const Space space = Make(With(Alike(2, R"("continuous": {"min": 5, "max": 55})", R"("min": 17, "max": 17)"),
                                {R"({"coefficients": {"x0": 2, "x1": -1}, "min": 4})"}));
  Rng rng(1);
  EXPECT_EQ(space.Snap(Eigen::RowVector2d(5, 12), rng), Eigen::RowVector2d(7, 10));
}

}  // namespace
}  // namespace sonde::test
