#include <google/protobuf/struct.pb.h>

#include <numbers>

#include "space/outputs.h"
#include "space/spaces.h"

namespace sonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kEveryKind[] = R"("parameters": [
    {"name": "kelvin", "continuous": {"min": 300, "max": 900, "step": 0.5}},
    {"name": "mbar", "continuous": {"min": 1e-6, "max": 1, "log": true}},
    {"name": "layers", "integer": {"min": 1, "max": 8}},
    {"name": "nozzle", "discrete": {"values": [1.0, 0.2, 0.4]}},
    {"name": "solvent", "categorical": {"labels": ["THF", "DMF"]}}])";

Space EveryKind() { return Make(Json("{$0}", kEveryKind)); }

std::vector<double> LevelsOf(const std::string& fields) {
  const Matrix listed = Make(Single(fields)).Enumerate(1000).value();
  return {listed.data(), listed.data() + listed.size()};
}

double PlaceAt(const Space& space, double probability) {
  Rng rng(0);
  return space.Place(Matrix::Constant(1, 1, probability), rng)(0, 0);
}

Space Distributed(const std::string& bounds, const std::string& family) {
  return Make(Single(absl::Substitute(R"("continuous": {$0}, "distribution": {$1})", bounds, family)));
}

TEST(Space, StepsAreTheDoublesNearestTheirDecimals) {
  std::vector<double> tenths;
  for (int k = 80; k <= 98; ++k) tenths.push_back(std::stod(absl::StrCat(k, "e-1")));
  EXPECT_EQ(LevelsOf(R"("continuous": {"min": 8, "max": 9.8, "step": 0.1})"), tenths);
  EXPECT_THAT(LevelsOf(R"("continuous": {"min": -0.15, "max": 0.3, "step": 0.1})"),
              ElementsAre(-0.15, -0.05, 0.05, 0.15, 0.25));
  EXPECT_THAT(LevelsOf(R"("continuous": {"min": 1e-30, "max": 7e-30, "step": 2e-30})"),
              ElementsAre(1e-30, 3e-30, 5e-30, 7e-30));
  EXPECT_THAT(LevelsOf(R"("continuous": {"min": 0, "max": 1, "step": 0.3333333333333333})"),
              ElementsAre(0, 1.0 / 3, 2.0 / 3, 1));
  EXPECT_THAT(LevelsOf(R"("continuous": {"min": 1, "max": 2, "step": 1e20})"), ElementsAre(1));
  EXPECT_THAT(LevelsOf(R"("integer": {"min": 3, "max": 10, "step": 3, "or_zero": true})"), ElementsAre(0, 3, 6, 9));
}

TEST(Space, ZeroStaysApartFromATinyLeastAmount) {
  const Space space = Make(Single(R"("continuous": {"min": 1e-20, "max": 9, "step": 1, "or_zero": true})"));
  EXPECT_EQ(space.Objection(RowVector::Zero(1)), "");
}

TEST(Space, ALoneLevelBesideZeroHasTheRestOfTheWeight) {
  const Space space = Make(Single(R"("continuous": {"min": 1, "max": 7, "step": 13, "log": true, "or_zero": true})"));
  EXPECT_EQ(space.Marginal(0).weights, Eigen::Vector2d(0.25, 0.75));
}

TEST(Space, FacesMapToTheExactBounds) {
  for (const auto& [min, max, log] : {std::tuple(-3.07596, 0.32121, false), std::tuple(1e-19, 1e-14, true)}) {
    const Space space =
        Make(Single(absl::Substitute(R"("continuous": {"min": $0, "max": $1, "log": $2})", min, max, log)));
    EXPECT_EQ(PlaceAt(space, 0), min);
    EXPECT_EQ(PlaceAt(space, 1), max);
    EXPECT_GE(PlaceAt(space, 1e-17), min);
    EXPECT_LE(PlaceAt(space, std::nextafter(1, 0)), max);
  }
}

TEST(Space, EncodingsAreScaledAndReversible) {
  const Space space = EveryKind();
  const Matrix settings{{450, 1e-3, 8, 0.4, 1}, {1200, 1e-9, 1, 0.2, 0}};
  EXPECT_TRUE(space.Encode(settings).isApprox(Matrix{{0.25, 0.5, 1, 0.25, 1}, {1.5, -0.5, 0, 0, 0}}));
  EXPECT_TRUE(space.Decode(space.Encode(settings)).isApprox(settings));
  Rng rng(0);
  const Matrix placed = Spread(space, 200);
  EXPECT_TRUE(space.Place(space.Quantiles(placed), rng).isApprox(placed));
  EXPECT_DOUBLE_EQ(space.SquaredDistances(Matrix{{0, 0, 0, 0, 0}}, Matrix{{0.5, 0, 0, 0, 7}})(0, 0), 1.25);

  const Space optional = Make(Single(R"("continuous": {"min": 1, "max": 100, "log": true, "or_zero": true})"));
  const Matrix amounts{{0}, {0.5}, {1}, {10}, {100}};
  EXPECT_TRUE(optional.Encode(amounts).isApprox(Matrix{{0}, {0.125}, {0.25}, {0.625}, {1}}));
  EXPECT_TRUE(optional.Decode(optional.Encode(amounts)).isApprox(amounts));
}

TEST(Space, GridsAreListedOnlyIfSmall) {
  EXPECT_EQ(Distinct(Make(Alike(3, R"("integer": {"min": 1, "max": 4})")).Enumerate(64).value()).size(), 64);
  EXPECT_FALSE(Make(Alike(100, R"("integer": {"min": 1, "max": 20})")).Enumerate(1'000'000));
  EXPECT_FALSE(EveryKind().Enumerate(1'000'000));
}

TEST(Space, PointsAndTablesSurviveTheWire) {
  const Space space = EveryKind();
  const Matrix settings = Spread(space, 20);
  v1::Table table;
  space.Write(settings, table);
  table.mutable_columns()->SwapElements(0, 4);
  EXPECT_TRUE(Ok(space.Read(table, "points")) == settings);
  google::protobuf::Struct point;
  space.Write(RowVector(settings.row(3)), point);
  Violations violations;
  EXPECT_TRUE(space.Read(point, false, "point", violations) == settings.row(3));
  EXPECT_TRUE(violations.empty());
}

TEST(Space, APointIsRefusedOnlyForWhatCannotBeInterpreted) {
  const Space space = EveryKind();
  Violations violations;
  const google::protobuf::Struct point =
      Json(R"({"kelvin": 2000.1, "mbar": 0, "layers": "3", "solvent": "thf", "k": 1})");
  EXPECT_EQ(space.Read(point, false, "point", violations)[0], 2000.1);
  EXPECT_EQ(violations.ToStatus("X").message(),
            R"(point.mbar: 0 must be above 0 on a log scale; point.layers: "3" is text, not a number; )"
            R"(point.nozzle: is missing; a point names every parameter; )"
            R"(point.solvent: "thf" is not one of the labels "THF", "DMF"; )"
            R"(point: "k" is not one of the parameters "kelvin", "mbar", "layers", "nozzle", "solvent")");
  EXPECT_EQ(space.Objection(RowVector{{2000, 1, 1, 1, 0}}), "kelvin = 2000 is outside the bounds 300 to 900");
  EXPECT_EQ(space.Objection(RowVector{{300.2, 1, 1, 1, 0}}), "kelvin = 300.2 is between the steps 300 and 300.5");
  EXPECT_EQ(space.Objection(RowVector{{300.5, 1, 1, 0.2, 0}}), "");
}

TEST(Space, FaultyTablesNameTheCell) {
  const Space space = Make(Alike(2, R"("continuous": {"min": 0, "max": 1})"));
  const auto status = [&](const char* second) {
    return space.Read(Json(R"({"columns": [{"name": "x0", "numbers": [0, 1]}, $0]})", second), "points").status();
  };
  EXPECT_THAT(status(R"({"name": "x1", "numbers": [0, "NaN"]})"),
              IsError(kInvalid, "points.columns[1].numbers[1]: nan"));
  EXPECT_THAT(status(R"({"name": "x1", "numbers": [0]})"), IsError(kInvalid, "has 1 rows, but the first column has 2"));
  EXPECT_THAT(status(R"({"name": "x1", "labels": ["a", "b"]})"), IsError(kInvalid, "takes numbers"));
  EXPECT_THAT(status(R"({"name": "x0", "numbers": [0, 1]})"), IsError(kInvalid, "appears twice"));
}

TEST(Space, APoolKeepsItsRunnableRowsBitForBit) {
  v1::SessionSpec spec = Alike(2, R"("continuous": {"min": 0, "max": 1, "step": 0.1})");
  *spec.mutable_pool() = Json(R"({"columns": [{"name": "x0", "numbers": [0.30000000000000004, 2, 0.5]},
                                               {"name": "x1", "numbers": [0, 0, 1]}]})");
  const Space space = Make(spec);
  EXPECT_TRUE(space.pool() == (Matrix{{0.30000000000000004, 0}, {0.5, 1}}));
  EXPECT_THAT(space.warnings(), ElementsAre(HasSubstr("1 of the pool's 3 rows will never be suggested: in row 1")));
  EXPECT_EQ(Ok(space.Fix(RowVector{{kAbsent, 1}})).pool().rows(), 1);
  EXPECT_THAT(space.Fix(RowVector{{kAbsent, 0.5}}).status(), IsError(kInvalid, "no row of the pool has x1 = 0.5"));
  Rng rng(0);
  EXPECT_EQ(Distinct(space.Draw(Sobol(8, 2, 0), rng)), Distinct(space.pool()));
}

TEST(Space, FaultySpecsNameTheFieldTheValueAndTheRule) {
  for (const auto& [fields, message] : std::vector<std::pair<const char*, const char*>>{
           {R"("unit": "K")", "needs one of continuous"},
           {R"("continuous": {"min": 2, "max": 1})", "spec.parameters[0].continuous: min 2 is above max 1"},
           {R"("continuous": {"min": 0})", "continuous.max: is required"},
           {R"("continuous": {"min": 0, "max": "Infinity"})", "inf must be a finite number"},
           {R"("continuous": {"min": 1e-320, "max": 1, "or_zero": true})", "must be 0, or of size at least 1e-150"},
           {R"("continuous": {"min": 0, "max": 1, "step": 0})", "step: 0 must be above 0"},
           {R"("continuous": {"min": 0, "max": 1, "step": 1e-20})", "too fine"},
           {R"("continuous": {"min": 0, "max": 1, "log": true})", "must be above 0 for `log`"},
           {R"("integer": {"min": 0, "max": 1, "or_zero": true})", "must be above 0 for `or_zero`"},
           {R"("integer": {"min": 0, "max": "9223372036854775807"})", "must be of size at most"},
           {R"("discrete": {"values": [1, 2, 1]})", "1 is listed twice"},
           {R"("categorical": {"labels": ["a", "a"]})", "is listed twice"},
           {R"("categorical": {})", "labels: is required"},
           {R"("continuous": {}, "distribution": {"normal": {"mean": 0}})", "normal.stddev: is required"},
           {R"("continuous": {}, "distribution": {"gamma": {"shape": -1}})", "gamma.shape: -1 must be from"},
           {R"("continuous": {}, "distribution": {"beta": {"alpha": 1, "beta": 1}})", "needs the parameter's min"},
           {R"("continuous": {}, "distribution": {"samples": {"values": [1, 1]}})", "two different values"},
           {R"("continuous": {"min": 9}, "distribution": {"normal": {"mean": 0, "stddev": 1}})",
            "almost no probability"}}) {
    EXPECT_THAT(Space::Create(Single(fields)).status(), IsError(kInvalid, message));
  }
  EXPECT_EQ(ReasonOf(Space::Create(Alike(101, R"("integer": {"min": 0, "max": 1})")).status()), "LIMIT_EXCEEDED");
  EXPECT_THAT(
      Space::Create(Json(R"({$0, "constraints": [{"coefficients": {"solvent": 1}, "max": 1}]})", kEveryKind)).status(),
      IsError(kInvalid, "has labels, not numbers"));
}

struct KnownFamily {
  const char* bounds;
  const char* family;
  double mean;
  double variance;
};

const std::vector<KnownFamily> kFamilies = {
    {R"("min": 1, "max": 4)", R"("uniform": {})", 2.5, 0.75},
    {"", R"("normal": {"mean": 3, "stddev": 2})", 3, 4},
    {R"("min": 0)", R"("normal": {"mean": 0, "stddev": 1})", std::sqrt(2 / std::numbers::pi), 1 - 2 / std::numbers::pi},
    {"", R"("lognormal": {"mean": 1, "stddev": 1})", 1, 1},
    {"", R"("gamma": {"shape": 2.5, "scale": 2, "shift": 1})", 6, 10},
    {"", R"("gamma": {"shape": 0.3})", 0.3, 0.3},
    {"", R"("exponential": {"scale": 2, "shift": -1})", 1, 4},
    {"", R"("weibull": {"shape": 2, "scale": 2})", std::sqrt(std::numbers::pi), 4 - std::numbers::pi},
    {R"("min": 0, "max": 7)", R"("beta": {"alpha": 2, "beta": 5})", 2, 1.25},
    {R"("min": 0, "max": 1)", R"("beta": {"alpha": 0.5, "beta": 0.5})", 0.5, 0.125}};

TEST(Distribution, QuantilesUndoDrawsAndMomentsAreTheKnownOnes) {
  for (const auto& [bounds, family, mean, variance] : kFamilies) {
    SCOPED_TRACE(family);
    const Space space = Distributed(bounds, family);
    for (const double p : {0.001, 0.03, 0.37, 0.5, 0.81, 0.999}) {
      EXPECT_NEAR(space.Quantiles(Matrix::Constant(1, 1, PlaceAt(space, p)))(0, 0), p, 1e-6);
    }
    const auto [nodes, weights] = space.Marginal(0);
    const Vector values = space.Decode(nodes);
    EXPECT_NEAR(weights.dot(values), mean, 1e-7);
    EXPECT_NEAR(weights.dot((values.array() - mean).square().matrix()), variance, 1e-7);
    Rng rng(0);
    const Vector draws = space.Draw(Sobol(1 << 14, 1, 0), rng);
    EXPECT_NEAR(draws.mean(), mean, 0.005);
    EXPECT_NEAR(Variance(draws), variance, 0.05 * variance);
  }
}

TEST(Distribution, UnboundedSidesEndAtOneInAThousand) {
  EXPECT_NEAR(PlaceAt(Distributed("", R"("normal": {"mean": 0, "stddev": 1})"), 1), 3.090232306167813, 1e-12);
  const Space lognormal = Distributed("", R"("lognormal": {"mean": 1, "stddev": 1})");
  EXPECT_EQ(PlaceAt(lognormal, 0), 0);
  Rng rng(0);
  EXPECT_NEAR(lognormal.Draw(Matrix::Constant(1, 1, 0.5), rng)(0, 0), 1 / std::numbers::sqrt2, 1e-14);
}

TEST(Distribution, SamplesAreDrawnByWholeRowsAndTheirDependenceIsSeen) {
  Rng rng(5);
  const auto from_rows = [](const Matrix& rows) {
    v1::SessionSpec spec = Alike(2, R"("continuous": {})");
    for (int j = 0; j < 2; ++j) {
      for (const double value : rows.col(j))
        spec.mutable_parameters(j)->mutable_distribution()->mutable_samples()->add_values(value);
    }
    return Make(spec);
  };
  Matrix rows = rng.Normal(256, 2);
  EXPECT_EQ(from_rows(rows).Dependence(), "");
  rows.col(1) = rows.col(0).array().square();
  const Space bent = from_rows(rows);
  EXPECT_THAT(bent.Dependence(), HasSubstr("depend on each other"));
  EXPECT_EQ(Distinct(Spread(bent, 256)), Distinct(rows));
  EXPECT_EQ(Distinct(bent.Draw(Sobol(256, 2, 0), rng)), Distinct(rows));
}

absl::StatusOr<Outputs> OutputsOf(const std::string& responses) {
  return Outputs::Create(Json(R"({"parameters": [{"name": "x"}], "responses": [$0]})", responses));
}

TEST(Outputs, AVectorIsManyOutputsWithTheirObservations) {
  const Outputs outputs = Ok(OutputsOf(R"({"name": "yield", "goal": {"minimize": {}}, "limits": {"max": 0}},
      {"name": "head", "axis": {"values": [0, 0.5, 2]},
       "observed": {"series": {"values": [40, 0, -40], "gaps": [1]}, "stddev": 3, "relative_stddev": 0.1}})"));
  ASSERT_EQ(outputs.size(), 4);
  EXPECT_EQ(outputs[2].name, "head[0.5]");
  EXPECT_TRUE(std::isnan(outputs[2].observed));
  EXPECT_EQ(outputs[3].observed, -40);
  EXPECT_DOUBLE_EQ(outputs[3].observed_variance, 25);
  EXPECT_EQ(outputs[0].direction, -1);
  EXPECT_EQ(outputs.optimised(), 0);
  EXPECT_TRUE(outputs.has_limits() && outputs.has_observations() && !outputs.has_threshold());
  const std::vector<std::string> names = {"head[2]", "head"};
  EXPECT_THAT(Ok(outputs.Select({names.begin(), names.end()})), ElementsAre(1, 2, 3));
}

TEST(Outputs, FaultyResponsesAreRefused) {
  for (const auto& [responses, message] : std::vector<std::pair<const char*, const char*>>{
           {"", "at least one response"},
           {R"({"name": "x"})", "used twice"},
           {R"({"name": "y", "axis": {"values": [1, 1]}})", "used twice"},
           {R"({"name": "y", "observed": {"value": 0, "relative_stddev": 0.1}})", "a finite error above 0"},
           {R"({"name": "y", "axis": {"values": [1]}, "observed": {"series": {"values": [1, 2]}}})", "the axis has 1"},
           {R"({"name": "y", "axis": {"values": [1]}, "goal": {"maximize": {}}})", "only a scalar"},
           {R"({"name": "y", "limits": {"min": 2, "max": 1}})", "min 2 must be below max 1"},
           {R"({"name": "a", "goal": {"maximize": {}}}, {"name": "b", "goal": {"minimize": {}}})",
            "only one response"}}) {
    EXPECT_THAT(OutputsOf(responses).status(), IsError(kInvalid, message));
  }
}

}  // namespace
}  // namespace sonde::test
