// Predictions, the best setting and diagnostics.
#include <google/protobuf/struct.pb.h>

#include "analysis/study.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;

constexpr auto kTooEarly = absl::StatusCode::kFailedPrecondition;
constexpr char kWantsAll[] = R"({"name": "y", "goal": {"maximize": {}}, "limits": {"min": 0}, "target_error": 1e9,
                                 "observed": {"value": 1, "stddev": 0.1}})";

double Setting(const v1::GetBestResponse::Setting& best, const std::string& name) {
  return best.point().fields().at(name).number_value();
}

Values Dome(const Values& x) { return {-std::pow(x[0] - 0.7, 2) - std::pow(x[1] - x[0], 2), x[0] + x[1]}; }
constexpr char kDome[] = R"({"name": "y", "goal": {"maximize": {}}}, {"name": "cost"})";

TEST(Answers, WaitForAResult) {
  Study study(Box(1, 0, 1, absl::StrCat(kWantsAll, R"(, {"name": "late"})")), kEnsemble);
  const Campaign& campaign = study.campaign();
  for (const absl::Status& status : {GetPosterior(campaign, {}).status(), GetBest(campaign, {}).status(),
                                     GetDiagnostics(campaign, {}).status(), GetStatistics(campaign, {}).status(),
                                     GetSensitivity(campaign, {}).status(), Calibrate(campaign, {}).status()}) {
    EXPECT_THAT(status, IsError(kTooEarly, "no result"));
  }
  study.Run(5, [](const Values& x) { return Values{x[0], kAbsent}; });
  EXPECT_EQ(study.Predict(Matrix::Zero(1, 1)).responses_size(), 1);
  EXPECT_THAT(GetStatistics(campaign, Json(R"({"responses": ["late"]})")).status(), IsError(kTooEarly, "late"));
}

TEST(Answers, StayFiniteAndNeverConvergeOnTooLittle) {
  const Simulator constant = [](const Values&) { return Values{1}; };
  const Simulator vast = [](const Values& x) { return Values{1e300 * x[0]}; };
  for (const char* surrogate : {kChaos, kProcess}) {
    for (const auto& [count, simulator] : {std::pair{1, constant}, {40, constant}, {6, vast}}) {
      Study study(Box(2, 0, 1, kWantsAll), surrogate);
      const Campaign& campaign = study.Run(count, simulator).campaign();
      const auto predicted = study.Predict((Matrix(3, 2) << 0.3, 0.9, 1e308, -1e308, -1e9, 0).finished());
      EXPECT_GT(predicted.responses(0).stddev(0), 1e-4) << surrogate << count;
      EXPECT_TRUE(AllFinite(predicted));
      EXPECT_TRUE(AllFinite(Ok(GetBest(campaign, {}))));
      EXPECT_TRUE(AllFinite(Ok(GetStatistics(campaign, {}))));
      EXPECT_TRUE(AllFinite(Ok(GetSensitivity(campaign, {}))));
      EXPECT_TRUE(AllFinite(Ok(Calibrate(campaign, {}))));
      EXPECT_TRUE(AllFinite(Ok(GetDiagnostics(campaign, {}))));
      EXPECT_FALSE(Ok(GetDiagnostics(campaign, {})).can_stop());
    }
  }
}

TEST(Predictions, GiveTheProbabilityThatAllLimitsHold) {
  Study study(
      Box(1, 0, 1, R"({"name": "a", "limits": {"min": 0.3, "max": 0.6}}, {"name": "b", "limits": {"max": 0.5}})"),
      kProcess);
  Rng rng(1);
  study.Run(12, [&](const Values& x) { return Values{x[0] + 0.2 * rng.Normal(), x[0] + 0.2 * rng.Normal()}; });
  const auto reply = study.Predict(Vector::LinSpaced(5001, 0, 1));
  for (const int i : {0, 2500, 5000}) {
    const auto below = [&](int k, double limit) {
      return std::erfc((reply.responses(k).mean(i) - limit) / reply.responses(k).stddev(i) / std::sqrt(2)) / 2;
    };
    EXPECT_NEAR(reply.in_spec_probability(i), (below(0, 0.6) - below(0, 0.3)) * below(1, 0.5), 1e-12);
  }
}

TEST(Predictions, RefuseTooManyPoints) {
  Study study(Box(1, 0, 1), kChaos);
  v1::GetPosteriorRequest request = Json(R"({"points": {"columns": [{"name": "x0"}]}})");
  request.mutable_points()->mutable_columns(0)->mutable_numbers()->Resize(1'000'001, 0.25);
  study.Run(9, [](const Values& x) { return x; });
  EXPECT_EQ(ReasonOf(GetPosterior(study.campaign(), request).status()), "LIMIT_EXCEEDED");
  request.mutable_points()->mutable_columns(0)->mutable_numbers()->RemoveLast();
  EXPECT_NEAR(Ok(GetPosterior(study.campaign(), request)).responses(0).mean(999'999), 0.25, 1e-6);
}

TEST(Best, FindsTheOptimumBetweenResults) {
  Study study(Box(2, 0, 1, kDome), kChaos);
  const auto best = Ok(GetBest(study.Run(30, Dome).campaign(), {}));
  EXPECT_NEAR(Setting(best.predicted(), "x0"), 0.7, 1e-3);
  EXPECT_NEAR(best.predicted().mean().at("cost"), 1.4, 1e-3);
  Index row = 0;
  study.data().y.col(0).maxCoeff(&row);
  EXPECT_EQ(best.measured().trial_id(), std::to_string(row));

  const auto fixed = Ok(GetBest(study.campaign(), Json(R"({"fixed": {"x1": 0.1}})")));
  EXPECT_EQ(Setting(fixed.predicted(), "x1"), 0.1);
  EXPECT_NEAR(Setting(fixed.predicted(), "x0"), 0.4, 1e-3);
  EXPECT_FALSE(fixed.has_measured());
  EXPECT_THAT(GetBest(study.campaign(), Json(R"({"fixed": {"x9": 0}})")).status(),
              IsError(absl::StatusCode::kInvalidArgument, "x9"));
}

TEST(Best, KeepsLimitsStepsAndConstraints) {
  v1::SessionSpec spec = Box(2, 0, 1, kDome);
  spec.mutable_responses(1)->mutable_limits()->set_max(1);
  const auto limited = Ok(GetBest(Study(spec, kChaos).Run(30, Dome).campaign(), {})).predicted();
  EXPECT_NEAR(Setting(limited, "x0"), 0.54, 0.01);
  EXPECT_LE(Setting(limited, "x0") + Setting(limited, "x1"), 1);
  EXPECT_GE(limited.in_spec_probability(), 0.95);

  spec = Box(2, 0, 1, kDome);
  spec.mutable_parameters(0)->mutable_continuous()->set_step(0.25);
  *spec.add_constraints() = Json(R"({"coefficients": {"x0": 1, "x1": 1}, "max": 0.95})");
  const auto constrained = Ok(GetBest(Study(spec, kChaos).Run(30, Dome).campaign(), {})).predicted();
  EXPECT_EQ(Setting(constrained, "x0"), 0.5);
  EXPECT_NEAR(Setting(constrained, "x1"), 0.45, 1e-3);
}

TEST(Best, IsNotALuckyReading) {
  Study study(Box(1, 0, 1, R"({"name": "y", "goal": {"minimize": {}}})"), kProcess);
  Rng rng(2);
  study.RunAt(Vector::LinSpaced(60, 0, 1), [&](const Values& x) { return Values{x[0] + 0.2 * rng.Normal()}; });
  study.data().y(24) = study.data().y.minCoeff() - 0.01;
  EXPECT_LT(Setting(Ok(GetBest(study.campaign(), {})).measured(), "x0"), 0.15);
}

TEST(Best, AvoidsWhereRunsFail) {
  Study study(Box(1, 0, 1, R"({"name": "y", "goal": {"maximize": {}}})"), kChaos);
  study.RunAt(Vector::LinSpaced(8, 0, 0.6), [](const Values& x) { return x; });
  study.campaign().infeasible = Vector::LinSpaced(2, 0.7, 0.9);
  EXPECT_NEAR(Setting(Ok(GetBest(study.campaign(), {})).predicted(), "x0"), 0.6, 0.005);
}

TEST(Best, IsNeverASettingThatCannotBeRun) {
  Study study(Box(1, 0, 0.5, R"({"name": "y", "goal": {"maximize": {}}})"), kChaos);
  study.RunAt(Eigen::Vector<double, 6>(0.1, 0.2, 0.3, 0.4, 0.505, 0.9), [](const Values& x) { return x; });
  EXPECT_EQ(Setting(Ok(GetBest(study.campaign(), {})).measured(), "x0"), 0.505);
  study.campaign().infeasible = Vector::Constant(1, 0.505);
  EXPECT_EQ(Setting(Ok(GetBest(study.campaign(), {})).measured(), "x0"), 0.4);
}

TEST(Best, MayHaveBeenMeasuredBetweenSteps) {
  v1::SessionSpec spec = Box(1, 20, 80, R"({"name": "y", "goal": {"maximize": {}}})");
  spec.mutable_parameters(0)->mutable_continuous()->set_step(10);
  Study study(spec, kChaos);
  study.RunAt(Eigen::Vector<double, 6>(20, 25, 37, 50, 60, 80),
              [](const Values& x) { return Values{-std::pow(x[0] - 36, 2)}; });
  const auto best = Ok(GetBest(study.campaign(), {}));
  EXPECT_EQ(Setting(best.measured(), "x0"), 37);
  EXPECT_EQ(Setting(best.predicted(), "x0"), 40);
}

TEST(Best, WarnsOfASlipAndOfAFailingRegion) {
  Study study(Box(2, 0, 1, R"({"name": "y", "goal": {"maximize": {}}})"), kEnsemble);
  Rng rng(1);
  study.RunAt(0.6 * Sobol(30, 2, 1), [&](const Values& x) { return Values{6 + x[0] + x[1] + 0.01 * rng.Normal()}; });
  study.campaign().infeasible = 0.2 * Sobol(8, 2, 1).array() + 0.8;
  EXPECT_THAT(Ok(GetBest(study.campaign(), {})).warnings(), testing::Not(testing::Contains(HasSubstr("check trial"))));
  EXPECT_THAT(Ok(GetBest(study.campaign(), Json(R"({"fixed": {"x0": 0.9, "x1": 0.9}})"))).warnings(),
              testing::ElementsAre(HasSubstr("infeasible")));
  study.data().y(7) *= 10;
  EXPECT_THAT(Ok(GetBest(study.campaign(), {})).warnings(), testing::Contains(HasSubstr("check trial 7")));
}

TEST(Best, IsNearestTheLimitsWhenNoneIsLikelyWithinThem) {
  Study study(Box(1, 0, 1, R"({"name": "y", "limits": {"min": 50}})"), kProcess);
  study.RunAt(Vector::LinSpaced(12, 0, 0.5), [](const Values& x) { return Values{std::sin(12 * x[0])}; });
  const auto best = Ok(GetBest(study.campaign(), {})).predicted();
  EXPECT_GT(best.mean().at("y"), 0.95);
  EXPECT_LT(best.in_spec_probability(), 1e-6);
}

TEST(Best, NeedsAGoalOrLimits) {
  const Simulator line = [](const Values& x) { return x; };
  EXPECT_EQ(ReasonOf(GetBest(Study(Box(1, 0, 1), kChaos).Run(9, line).campaign(), {}).status()), "NO_GOAL");
  Study window(Box(1, 0, 1, R"({"name": "y", "limits": {"min": 0.4, "max": 0.401}})"), kChaos);
  EXPECT_NEAR(Setting(Ok(GetBest(window.Run(9, line).campaign(), {})).predicted(), "x0"), 0.4005, 0.0005);
}

Study& RunNoisy(Study& study, Index count) {
  Rng rng(study.data().y.rows());
  return study.Run(count, [&](const Values& x) { return Values{std::sin(4 * x[0]) + x[1] / 2 + 0.05 * rng.Normal()}; });
}

TEST(Diagnostics, DescribeASoundModel) {
  Study study(Box(3, 0, 1), kProcess);
  const auto reply = Ok(GetDiagnostics(RunNoisy(study, 100).campaign(), {}));
  const auto& found = reply.responses(0);
  EXPECT_EQ(found.result_count(), 100);
  EXPECT_NEAR(found.noise_stddev(), 0.05, 0.01);
  EXPECT_NEAR(found.loo_error(), 0.053, 0.012);
  EXPECT_GT(found.loo_r_squared(), 0.98);
  EXPECT_NEAR(found.coverage(), 0.95, 0.04);
  EXPECT_NEAR(found.importance().at("x0"), 0.928, 0.02);
  EXPECT_LT(found.importance().at("x2"), 0.002);
  EXPECT_EQ(found.suspects_size(), 0);
  EXPECT_EQ(found.leave_one_out().measured(99), study.data().y(99));
  EXPECT_FALSE(reply.can_stop());
  EXPECT_THAT(reply.advice(), HasSubstr("target_error"));
}

TEST(Diagnostics, NeverAdviseStoppingOnANarrowDesign) {
  const Vector line = Vector::LinSpaced(40, 0, 1);
  for (const auto& [settings, advice] :
       {std::pair<Matrix, std::string>(Matrix::Constant(40, 2, 0.5), "has 1 of the 24"),
        {line.replicate(1, 2), "narrow part"}}) {
    Study study(Box(2, 0, 1, R"({"name": "y", "target_error": 0.05})"), kEnsemble);
    Rng rng(1);
    study.RunAt(settings, [&](const Values& x) { return Values{x[0] - x[1] + 0.01 * rng.Normal()}; });
    EXPECT_THAT(Ok(GetDiagnostics(study.campaign(), {})).advice(), HasSubstr(advice));
  }
}

TEST(Diagnostics, NeverAdviseStoppingWhileLabelsAreUntried) {
  v1::SessionSpec spec = Box(1, 0, 1, R"({"name": "y", "target_error": 0.5})");
  *spec.add_parameters() = Json(R"({"name": "k", "categorical": {"labels": ["A", "B", "C"]}})");
  Matrix settings = Vector::LinSpaced(40, 0, 1).replicate(1, 2);
  for (Index i = 0; i < 40; ++i) settings(i, 1) = 2 * (i % 2);
  Study study(spec, kEnsemble);
  study.RunAt(settings, [](const Values& x) { return Values{x[0]}; });
  EXPECT_THAT(Ok(GetDiagnostics(study.campaign(), {})).advice(), HasSubstr("narrow part"));
}

TEST(Diagnostics, DoubtErrorBarsThatReplicatesContradict) {
  Study study(Box(1, 0, 1), kProcess);
  Rng rng(1);
  study.RunAt(Vector::LinSpaced(6, 0, 1).replicate(5, 1),
              [&](const Values& x) { return Values{x[0] + 0.1 * rng.Normal()}; });
  study.data().stddev = Matrix::Constant(30, 1, 0.001);
  EXPECT_THAT(Ok(GetDiagnostics(study.campaign(), {})).advice(), HasSubstr("Check the error bars"));
}

TEST(Diagnostics, FlagASlip) {
  for (const char* surrogate : {kChaos, kEnsemble}) {
    for (const double slip : {5.0, 1e50}) {
      Study study(Box(2, 0, 1), surrogate);
      RunNoisy(study, 30).data().y(17) += slip;
      const auto reply = Ok(GetDiagnostics(study.campaign(), {}));
      ASSERT_GE(reply.responses(0).suspects_size(), 1) << surrogate << slip;
      EXPECT_EQ(reply.responses(0).suspects(0).trial_id(), "17");
      EXPECT_THAT(reply.advice(), HasSubstr("trial 17"));
      EXPECT_LT(reply.responses(0).loo_error(), 5);
      EXPECT_LT(reply.responses(0).error_bound(), 50);
    }
  }
}

TEST(Diagnostics, AdviseStoppingOnlyWhenPredictionsCameTrue) {
  Study study(Box(2, 0, 1, R"({"name": "y", "target_error": 0.08})"), kProcess);
  EXPECT_FALSE(Ok(GetDiagnostics(RunNoisy(study, 8).campaign(), {})).can_stop());
  EXPECT_TRUE(Ok(GetDiagnostics(RunNoisy(study, 72).campaign(), {})).can_stop());

  study.campaign().predicted.bottomRows(40) = study.data().y.bottomRows(40).array() + 0.5;
  const auto reply = Ok(GetDiagnostics(study.campaign(), {}));
  EXPECT_FALSE(reply.can_stop());
  EXPECT_EQ(reply.responses(0).learning_curve().results(39), 80);
  EXPECT_NEAR(reply.responses(0).learning_curve().error(39), 0.5, 1e-9);
}

TEST(Diagnostics, RipplesDoNotPassForNoiseUntilReplicatesAgree) {
  for (const bool is_noise : {false, true}) {
    Rng rng(4);
    const Simulator simulator = [&](const Values& x) {
      return Values{x[0] + 0.1 * (is_noise ? rng.Normal() : std::sqrt(2) * std::sin(900 * x[1] + 700 * x[2] * x[3]))};
    };
    Study study(Box(6, 0, 1, R"({"name": "y", "target_error": 0.08})"), kProcess);
    EXPECT_THAT(Ok(GetDiagnostics(study.Run(150, simulator).campaign(), {})).advice(), HasSubstr("replicates"));
    study.RunAt(study.campaign().settings.topRows(40), simulator);
    EXPECT_EQ(Ok(GetDiagnostics(study.campaign(), {})).can_stop(), is_noise);
  }
}

TEST(Diagnostics, AdviceCoversResponsesThatWereNotAskedFor) {
  Study study(Box(1, 0, 1, R"({"name": "a", "target_error": 0.1}, {"name": "b", "target_error": 0.01})"), kProcess);
  Rng rng(3);
  study.Run(40, [&](const Values& x) { return Values{x[0], rng.Normal()}; });
  const auto reply = Ok(GetDiagnostics(study.campaign(), Json(R"({"responses": ["a"]})")));
  EXPECT_EQ(reply.responses_size(), 1);
  EXPECT_THAT(reply.advice(), HasSubstr("Keep going: the error of \"b\""));
}

}  // namespace
}  // namespace sonde::test
