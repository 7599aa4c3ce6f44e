// Statistics and Sobol indices against analytic values.
#include "analysis/study.h"

namespace sonde::test {
namespace {

bool Holds(const v1::Estimate& estimate, double truth) {
  return estimate.lower() <= truth && truth <= estimate.upper();
}
double Width(const v1::Estimate& estimate) { return estimate.upper() - estimate.lower(); }

const Values kIshigamiFirst = {0.313905, 0.442411, 0};
const Values kIshigamiTotal = {0.557589, 0.442411, 0.243684};

TEST(Sensitivity, IshigamiIsWithinAHundredthFromAHundredRuns) {
  for (const char* surrogate : {kChaos, kEnsemble}) {
    Study study(Box(3, -std::numbers::pi, std::numbers::pi), surrogate);
    const auto indices = Ok(GetSensitivity(study.Run(100, Ishigami).campaign(), {})).responses(0).indices();
    for (int j = 0; j < 3; ++j) {
      EXPECT_NEAR(indices[j].first_order().value(), kIshigamiFirst[j], 0.01) << surrogate;
      EXPECT_NEAR(indices[j].total().value(), kIshigamiTotal[j], 0.01) << surrogate;
    }
  }
}

TEST(Sensitivity, MatchesTheWorkedExample) {
  Study study(Box(2, -1, 1), kChaos);
  study.Run(60, [](const Values& x) { return Values{x[0] + x[0] * x[1]}; });
  const auto indices = Ok(GetSensitivity(study.campaign(), {})).overall();
  EXPECT_NEAR(indices[0].first_order().value(), 0.75, 1e-4);
  EXPECT_NEAR(indices[1].first_order().value(), 0, 1e-4);
  EXPECT_NEAR(indices[0].total().value(), 1, 1e-4);
  EXPECT_NEAR(indices[1].total().value(), 0.25, 1e-4);
  EXPECT_NEAR(Ok(GetStatistics(study.campaign(), {})).responses(0).variance().value(), 4.0 / 9, 1e-4);
}

TEST(Sensitivity, OverallCountsResponsesEquallyAndAVectorByVariance) {
  Study study(Box(2, -1, 1, R"({"name": "big"}, {"name": "flat"}, {"name": "series", "axis": {"values": [0, 1]}})"),
              kChaos);
  study.Run(30, [](const Values& x) { return Values{1e6 * x[0], 4, x[0], 3 * x[1]}; });
  const auto reply = Ok(GetSensitivity(study.campaign(), {}));
  EXPECT_EQ(reply.responses(1).indices(0).total().value(), 0);
  EXPECT_EQ(reply.responses(3).name(), "series[1]");
  EXPECT_NEAR(reply.overall(0).total().value(), (1 + 0.1) / 2, 1e-3);
  EXPECT_NEAR(reply.overall(1).first_order().value(), 0.9 / 2, 1e-3);
}

TEST(Sensitivity, RefusesDependentInputs) {
  v1::SessionSpec spec = Alike(3, R"("continuous": {"min": 0, "max": 1})", R"("min": 1, "max": 1)");
  spec.add_responses()->set_name("y");
  Study study(spec, kProcess);
  study.Run(20, [](const Values& x) { return Values{x[0]}; });
  EXPECT_THAT(GetSensitivity(study.campaign(), {}).status(), IsError(absl::StatusCode::kFailedPrecondition, "mixture"));
  EXPECT_NEAR(Ok(GetStatistics(study.campaign(), {})).responses(0).mean().value(), 1.0 / 3, 0.01);
}

// Under noise of 0.3 and with 40 results, the mean's standard error is 0.047.
TEST(Propagation, IntervalsHoldTheTruthAndAreNoWiderThanNeeded) {
  int held = 0;
  for (int seed = 0; seed < 6; ++seed) {
    Rng rng(seed);
    Study study(Box(2, -1, 1), kProcess, seed);
    study.Run(40, [&](const Values& x) { return Values{2 * x[0] + x[1] + 0.3 * rng.Normal()}; });
    const auto statistics = Ok(GetStatistics(study.campaign(), {})).responses(0);
    const auto index = Ok(GetSensitivity(study.campaign(), {})).overall(0).first_order();
    held += Holds(statistics.mean(), 0) + Holds(statistics.variance(), 5.0 / 3) + Holds(index, 0.8);
    EXPECT_NEAR(Width(statistics.mean()), 2 * 1.96 * 0.047, 0.08);
    EXPECT_LT(Width(index), 0.2);
  }
  EXPECT_GE(held, 15);
}

TEST(Statistics, FollowTheInputDistributions) {
  v1::SessionSpec spec = Alike(2, R"("continuous": {}, "distribution": {"normal": {"mean": 1, "stddev": 0.2}})");
  *spec.add_responses() = Json(R"({"name": "y", "limits": {"max": 8}})");
  for (const char* surrogate : {kChaos, kProcess}) {
    Study study(spec, surrogate);
    study.Run(30, [](const Values& x) { return Values{3 * x[0] + 4 * x[1]}; });  // normal, 7 ± 1
    const auto reply = Ok(GetStatistics(study.campaign(), Json(R"({"probabilities": [0.975, 0.5]})")));
    EXPECT_NEAR(reply.responses(0).mean().value(), 7, 0.002);
    EXPECT_NEAR(reply.responses(0).variance().value(), 1, 0.002);
    EXPECT_NEAR(reply.responses(0).quantiles(0).value(), 8.96, 0.01);
    EXPECT_NEAR(reply.responses(0).quantiles(1).value(), 7, 0.01);
    EXPECT_NEAR(reply.in_spec_probability().value(), 0.8413, 0.002);
    EXPECT_THAT(GetStatistics(study.campaign(), Json(R"({"probabilities": [0.5, 1]})")).status(),
                IsError(absl::StatusCode::kInvalidArgument, "probabilities[1]"));
  }
}

}  // namespace
}  // namespace sonde::test
