// Openings, batches and the options of a call.
#include <set>

#include "strategy/lab.h"

namespace sonde::test {
namespace {

using testing::Each;
using Why = v1::Explanation;

RowVector Bowl(const RowVector& x) { return RowVector::Constant(1, std::sin(3 * x[0]) + x.squaredNorm()); }

std::size_t Distinct(const Matrix& settings) {
  std::set<std::vector<double>> rows;
  for (Index i = 0; i < settings.rows(); ++i) rows.insert(Listed(settings.row(i)));
  return rows.size();
}

Index Count(const Lab& lab, Why::Source source) {
  return std::ranges::count(lab.batch(), source, [](const Suggestion& each) { return each.explanation.source(); });
}

// How many points fall in each of `strata` equal parts of [0, 1].
std::vector<int> Strata(const Vector& values, int strata) {
  std::vector<int> counts(strata);
  for (const double value : values) ++counts[static_cast<int>(value * strata)];
  return counts;
}

v1::SessionSpec Grid(int dimension, int levels, const std::string& fields = "") {
  v1::SessionSpec spec = Alike(dimension, absl::Substitute(R"("integer": {"min": 1, "max": $0})", levels));
  spec.MergeFrom(Cube(0, fields));
  return spec;
}

v1::SessionSpec WithPool(v1::SessionSpec spec, const Matrix& rows) {
  Ok(Space::Create(spec)).Write(rows, *spec.mutable_pool());
  return spec;
}

TEST(Opening, FillsTheSpaceHoweverItIsAskedFor) {
  for (const std::vector<int>& counts : {std::vector{64}, {1, 2, 13, 48}}) {
    Lab lab(Cube(3));
    for (const int count : counts) lab.Suggest(count);
    for (Index j = 0; j < 3; ++j) EXPECT_THAT(Strata(lab.campaign().pending.col(j), 64), Each(1));
    EXPECT_EQ(Count(lab, Why::OPENING), counts.back());
  }
}

TEST(Opening, AHypercubeHasOnePointInEachStratum) {
  for (const std::vector<int>& counts : {std::vector{3, 1, 3}, {30}}) {
    Lab lab(Cube(2, R"("strategy": {"opening": {"size": 7, "method": "LATIN_HYPERCUBE"}})"));
    for (const int count : counts) lab.Suggest(count);
    const Matrix& design = lab.campaign().pending;
    for (Index j = 0; j < 2; ++j) EXPECT_THAT(Strata(design.col(j), design.rows()), Each(1));
  }
}

TEST(Opening, ImportsCountTowardItAndItFillsTheirGaps) {
  Lab lab(Cube(1));
  lab.Import(Column({0.1, 0.2, 0.3, 0.4}), Column({1, 2, 3, 2}));
  EXPECT_GT(lab.Suggest(1)(0), 0.7);
  EXPECT_EQ(Count(lab, Why::OPENING), 1);
  lab.Measure(Bowl);
  const Matrix next = lab.Suggest(1);
  const Why& why = lab.batch()[0].explanation;
  EXPECT_EQ(why.source(), Why::STRATEGY);
  const Prediction expected = lab.campaign().Fit()->Predict(next, Work());
  EXPECT_THAT((std::vector{why.mean(0), why.stddev(0)}), Near({expected.mean(0), std::sqrt(expected.variance(0))}));
}

TEST(Opening, MedoidsVisitEachClusterOfAPool) {
  Rng rng(1);
  Matrix rows = 0.02 * rng.Uniform(500, 1);
  for (Index i = 0; i < rows.rows(); ++i) rows(i) += 0.2 * (i % 5) + 0.05;
  EXPECT_THAT(Strata(Lab(WithPool(Cube(1), rows)).Suggest(5), 5), Each(1));
}

TEST(Exhaustion, EverySettingOfAGridOrPoolComesOnce) {
  Rng rng(2);
  const Matrix rows = rng.Uniform(700, 2);
  for (const char* method : {"SOBOL", "RANDOM", "LATIN_HYPERCUBE", "MEDOIDS"}) {
    const std::string fields = absl::Substitute(R"("strategy": {"opening": {"method": "$0"}})", method);
    for (const auto& [spec, size] :
         {std::pair(Grid(2, 27, fields), 729), {WithPool(Cube(2, fields), Stack(rows, rows)), 700}}) {
      Lab lab(spec);
      while (lab.Suggest(171).rows() > 0) continue;
      EXPECT_EQ(lab.campaign().pending.rows(), size) << method;
      EXPECT_EQ(Distinct(lab.campaign().pending), size) << method;
    }
  }
}

TEST(Exhaustion, TheScoresFindTheLastSettings) {
  for (const char* fields : {"", R"("responses": [{"name": "y", "goal": {"maximize": {}}}])",
                             R"("strategy": {"custom": {"candidates": {"dual_annealing": {}}}})"}) {
    Lab lab(Grid(2, 5, fields));
    lab.campaign().infeasible = Matrix{{5, 5}};
    lab.campaign().blank = Matrix{{1, 1 + 2e-16}};
    while (lab.Suggest(5).rows() > 0) lab.Measure(Bowl);
    EXPECT_EQ(lab.campaign().settings.rows(), 23) << fields;
    EXPECT_EQ(Distinct(lab.campaign().settings), 23) << fields;
  }
}

TEST(Batch, SpreadsOutAndAvoidsPendingTrials) {
  for (const char* score : {"alc", "variance", "qbc", "loocv", "igs", "space_filling", "voronoi", "eigf"}) {
    Lab lab(Cube(2, absl::Substitute(R"("strategy": {"custom": {"exploit": {"$0": {}}}})", score)));
    lab.Suggest(8);
    lab.Measure([](const RowVector& x) { return RowVector::Constant(1, std::sin(7 * x[0]) * std::cos(5 * x[1])); });
    lab.Suggest(8);
    lab.Suggest(8);
    EXPECT_GT(Closest(lab.campaign().pending), 0.02) << score;
    const Matrix centred = lab.campaign().pending.rowwise() - lab.campaign().pending.colwise().mean();
    EXPECT_GT(centred.rowwise().norm().mean(), 0.15) << score;
  }
}

TEST(Batch, DoesNotDependOnTheNumberOfThreads) {
  for (const char* fields :
       {"", R"("strategy": {"bheem": {}})", R"("responses": [{"name": "y", "goal": {"minimize": {}}}])"}) {
    std::vector<Matrix> batches;
    for (const int threads : {1, 4, 7}) {
      ThreadPool pool(threads);
      Lab lab(Cube(2, fields), &pool);
      lab.Suggest(10);
      lab.Measure(Bowl);
      batches.push_back(lab.Suggest(4));
    }
    EXPECT_THAT(batches, Each(batches[0])) << fields;
  }
}

TEST(Call, FixesAndSharesParameters) {
  Lab lab(Cube(3));
  for (int plate = 0; plate < 2; ++plate) {
    const Matrix batch = lab.Suggest(12, R"("fixed": {"x0": 1.25}, "shared": ["x1"])");
    EXPECT_THAT(Listed(batch.col(0)), Each(1.25));
    EXPECT_EQ(Distinct(batch.col(1)), 1);
    EXPECT_EQ(Distinct(batch), 12);
    lab.Measure(Bowl);
  }
  EXPECT_EQ(Distinct(lab.campaign().settings.col(1)), 2);
}

TEST(Call, SharesAValueThatHasRoomForTheBatch) {
  Lab lab(Grid(2, 4));
  lab.campaign().pending = Matrix{{1, 1}, {2, 1}, {4, 1}};
  EXPECT_THAT(Listed(lab.Suggest(4, R"("shared": ["x0"])").col(0)), testing::ElementsAre(3, 3, 3, 3));
}

TEST(Call, ReservesReplicatesAndControlsInAShuffledOrder) {
  std::set<Index> places;
  for (int seed = 0; seed < 6; ++seed) {
    Lab lab(Cube(2, absl::StrCat(R"("seed": )", seed)));
    const Matrix batch = lab.Suggest(10, R"("replicates": 3, "shared": ["x1"], "controls": [{"x0": -1}])");
    EXPECT_EQ(Count(lab, Why::REPLICATE), 3);
    EXPECT_EQ(Count(lab, Why::CONTROL), 1);
    EXPECT_EQ(Distinct(batch), 7);
    EXPECT_EQ(Distinct(batch.col(1)), 1);
    Index place = 0;
    EXPECT_EQ(batch.col(0).minCoeff(&place), -1);
    places.insert(place);
  }
  EXPECT_GT(places.size(), 2);
}

TEST(Call, ReplicatesAloneRepeatTheBestRunnableResults) {
  Lab lab(Cube(1, R"("responses": [{"name": "y", "goal": {"maximize": {}}}])"));
  const Matrix x = Column({0.1, 0.3, 0.5, 0.7, 0.9, 1.5});
  EXPECT_THAT(Listed(lab.Import(x, x).Suggest(2, R"("replicates": 2)")), testing::UnorderedElementsAre(0.9, 0.7));
}

TEST(Call, AShortBudgetKeepsTheControlsAndOneNewSetting) {
  Lab lab(Cube(1));
  const auto batch = Ok(Suggest(lab.campaign(), Json(R"({"count": 9, "replicates": 3, "controls": [{"x0": 0}]})"), 3));
  std::vector<int> sources;
  sources.reserve(batch.size());
  for (const Suggestion& each : batch) sources.push_back(each.explanation.source());
  EXPECT_THAT(sources, testing::UnorderedElementsAre(Why::OPENING, Why::REPLICATE, Why::CONTROL));
}

TEST(Call, RefusesWhatItCannotInterpret) {
  Lab lab(Cube(2));
  const auto refusal = [&](const std::string& request) { return Suggest(lab.campaign(), Json(request), 1).status(); };
  const auto invalid = [](const char* text) { return IsError(absl::StatusCode::kInvalidArgument, text); };
  EXPECT_THAT(refusal(R"({"shared": ["oven"]})"), invalid("oven"));
  EXPECT_THAT(refusal(R"({"fixed": {"humidity": 1}})"), invalid("humidity"));
  EXPECT_THAT(refusal(R"({"replicates": 2})"), invalid("too few for 2 replicates"));
  EXPECT_THAT(refusal(R"({"controls": [{"x0": 1}]})"), invalid("x1"));
  EXPECT_THAT(refusal(R"({"replicates": 1})"), IsError(absl::StatusCode::kFailedPrecondition, "raise `count`"));
}

TEST(Properties, SuggestionsAreRunnableAndNewInRandomSpaces) {
  const std::vector<std::string> variants = {
      R"("responses": [{"name": "y"}])",
      R"("responses": [{"name": "y", "goal": {"maximize": {}}}])",
      R"("responses": [{"name": "y", "goal": {"threshold": 0}}])",
      R"("responses": [{"name": "y", "observed": {"value": 0, "stddev": 0.1}}])",
      R"("strategy": {"bheem": {}})",
      R"("strategy": {"custom": {"candidates": {"dual_annealing": {"max_evaluations": 200}}, "exploit": {"mi": {}}}})",
      R"("strategy": {"custom": {"candidates": {"voronoi": {"count": 200}}, "trade_off": {"bheem": {}}}})"};
  for (int seed = 0; seed < 42; ++seed) {
    RandomSpace random(seed);
    random.spec.clear_responses();
    random.spec.MergeFrom(Cube(0, variants[seed % variants.size()]));
    Lab lab(random.spec);
    for (const int count : {9, 1, 3}) {
      const Matrix batch = lab.Suggest(count, count == 3 ? R"("shared": ["p0"])" : "");
      for (Index i = 0; i < batch.rows(); ++i) {
        EXPECT_EQ(Fault(random.spec, Listed(batch.row(i))), "") << seed;
        EXPECT_THAT(lab.batch()[i].explanation.DebugString(), testing::Not(testing::ContainsRegex("nan|inf"))) << seed;
      }
      if (count > 1) lab.Measure([&](const RowVector& x) { return seed % 5 == 0 ? RowVector::Ones(1) : Bowl(x); });
    }
    EXPECT_EQ(Distinct(lab.campaign().settings), lab.campaign().settings.rows()) << seed;
  }
}

}  // namespace
}  // namespace sonde::test
