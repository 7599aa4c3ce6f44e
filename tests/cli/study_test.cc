#include <cmath>

#include "absl/strings/str_cat.h"
#include "cli/functions.h"
#include "cli/problem.h"
#include "cli/shell.h"
#include "cli/values.h"

namespace sonde::test {
namespace {

using google::protobuf::Struct;

double NumberAt(const google::protobuf::Value& object, const std::string& name) {
  return object.struct_value().fields().at(name).number_value();
}

TEST(TestFunctions, HaveTheirPublishedValues) {
  const auto at = [](const std::string& name, const std::vector<double>& x) {
    return std::ranges::find(cli::TestFunctions(), name, &cli::TestFunction::name)->value(x);
  };
  EXPECT_DOUBLE_EQ(at("f1", {10}), 3.5);
  EXPECT_DOUBLE_EQ(at("f1", {35}), 4.5);
  EXPECT_DOUBLE_EQ(at("f2", {0}), 2);
  EXPECT_NEAR(at("f3", {1.7476, -0.8738}), 0.2986, 1e-4);
  EXPECT_NEAR(at("f4", {0.0898, -0.7126}), -1.0316, 1e-4);
  EXPECT_NEAR(at("f5", {0.114614, 0.555649, 0.852547}), -3.86278, 1e-5);
  EXPECT_DOUBLE_EQ(at("f6", std::vector<double>(10)), -5);
}

TEST(TestFunctions, TenDecibelsIsATenthOfTheMeanSquare) {
  const cli::Instance instance = Ok(cli::FunctionProblem("f2", 10)).instance(1);
  const v1::Trial trial = Json(R"({"point": {"x1": 0}})");
  double variance = 0;
  for (int i = 0; i < 5000; ++i)
    variance += std::pow(Ok(instance.experiment->Run(trial)).values().at("y") - 2, 2) / 5000;
  const double mean_square = (2 - std::sin(4) / 2 + 4 * std::sqrt(M_PI / 60)) / 4;
  EXPECT_NEAR(variance / mean_square, 0.1, 0.006);
}

TEST(TableProblem, HoldsOutWholeSettings) {
  std::string csv = "x,y\n";
  for (int i = 0; i < 40; ++i) absl::StrAppend(&csv, std::floor(i / 2.0) * 1.5, ",", i, "\n");
  const cli::Instance instance = Ok(cli::TableProblem(Ok(sheets::Sheet::Parse("t.csv", csv)), {}, 0.25)).instance(3);
  ASSERT_EQ(cli::RowCount(instance.test_points), 5);
  EXPECT_EQ(cli::RowCount(instance.spec.pool()), 15);
  for (int i = 0; i < 5; ++i) {
    const double x = instance.test_points.columns(0).numbers(i);
    EXPECT_THAT(instance.spec.pool().columns(0).numbers(), Not(::testing::Contains(x)));
    EXPECT_EQ(instance.truth[0][i], x / 1.5 * 2 + 0.5);
  }
}

class Study : public Shell {
 protected:
  void SetUp() override {
    std::string csv = "x,metal,<y>\n";
    for (int i = 0; i < 30; ++i) {
      const double x = 0.11 * i;
      absl::StrAppend(&csv, x, ",V,", std::sin(x), "\n", x, ",Ti,", std::sin(x) + 1, "\n");
    }
    Write("past.csv", csv);
  }
};

TEST_F(Study, ReplayShowsTheErrorFallAndLeavesNoStore) {
  const auto replay = Reply<Struct>("replay past.csv --strategy bheem --at 3,25");
  const auto& response = replay.fields().at("responses").list_value().values(0);
  const auto& curve = response.struct_value().fields().at("curve").list_value().values();
  ASSERT_EQ(curve.size(), 2);
  EXPECT_LT(NumberAt(curve[1], "error"), NumberAt(curve[0], "error") / 3);
  EXPECT_THAT(Sonde("replay past.csv --budget 6"), HasSubstr("45 settings, with 15 more held out"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "data"));
}

TEST_F(Study, CompareGivesTheSameInParallelAndFromItsJournal) {
  const std::string race = "--json compare f2 past.csv -s bheem -s random --at 5,9 --snr 20 ";
  const Struct alone = Json("$0", Sonde(race + "--seeds 3 -j 1"));
  EXPECT_EQ(alone.fields().at("errors").list_value().values_size(), 8);
  Sonde(race + "--seeds 2 -j 3 --journal runs.jsonl");
  Write("runs.jsonl", Read("runs.jsonl") + "{\"key\": \"cut sh");
  const Struct resumed = Json("$0", Sonde(race + "--seeds 3 -j 3 --journal runs.jsonl"));
  EXPECT_EQ(resumed.DebugString(), alone.DebugString());
  EXPECT_EQ(std::ranges::count(Read("runs.jsonl"), '\n'), 13);
  EXPECT_THAT(Read("compare.svg"), AllOf(HasSubstr("past: &lt;y&gt;"), HasSubstr(">bheem<"), Not(HasSubstr("nan"))));
}

TEST_F(Study, CompareSaysWhatItTakes) {
  EXPECT_THAT(Refusal("compare f9"), HasSubstr("Hartmann"));
  EXPECT_THAT(Refusal("compare f1 -s best"), HasSubstr("variance"));
  EXPECT_THAT(Refusal("compare f1 -s dkl"), HasSubstr("dkl on f1"));
  EXPECT_THAT(Refusal("compare f1 --journal past.csv"), HasSubstr("not a journal"));
  EXPECT_THAT(Refusal("compare past.csv --holdout 25"), HasSubstr("between 0 and 1"));
}

TEST_F(Study, TheDemoLearnsDrawsAndEndsInAScript) {
  EXPECT_THAT(Sonde("demo"), AllOf(HasSubstr("Learned from 30 experiments"), HasSubstr("@@"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(Read("sonde-demo.svg"), HasSubstr("</svg>"));
  EXPECT_LT(Reply<Struct>("demo --seed 1").fields().at("error").number_value(), 6);  // yields spread by about 28
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 2);
}

}  // namespace
}  // namespace sonde::test
