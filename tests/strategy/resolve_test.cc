#include "strategy/lab.h"

namespace sonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kObserved[] = R"("responses": [{"name": "y", "observed": {"value": 1, "stddev": 1}}])";

struct Resolved {
  absl::StatusOr<v1::Strategy> strategy;
  std::vector<std::string> warnings;
  v1::Composition parts() const { return Ok(strategy).custom(); }
  double weight() const { return parts().trade_off().fixed().explore_weight(); }
};

Resolved Resolve(const std::string& strategy, const std::string& fields = "") {
  v1::SessionSpec spec = Cube(2, fields);
  *spec.mutable_strategy() = Json(strategy);
  const Space space = Ok(Space::Create(spec));
  const Outputs outputs = Ok(Outputs::Create(spec));
  Resolved resolved;
  resolved.strategy = ResolveStrategy(spec, space, outputs, resolved.warnings);
  if (resolved.strategy.ok()) {
    *spec.mutable_strategy() = *resolved.strategy;
    std::vector<std::string> again;
    EXPECT_EQ(Ok(ResolveStrategy(spec, space, outputs, again)).DebugString(), resolved.strategy->DebugString());
  }
  return resolved;
}

Resolved Custom(const std::string& parts, const std::string& fields = "") {
  return Resolve(R"({"custom": {)" + parts + "}}", fields);
}

TEST(Resolve, TheDefaultFollowsTheSpec) {
  const auto score = [](const std::string& response) {
    return Resolve("{}", R"("responses": [{"name": "y", )" + response + "}]").parts().exploit();
  };
  EXPECT_TRUE(score(R"("unit": "K")").has_alc());
  EXPECT_TRUE(score(R"("goal": {"minimize": {}})").has_expected_improvement());
  EXPECT_TRUE(score(R"("goal": {"threshold": 0})").has_contour());
  EXPECT_TRUE(score(R"("limits": {"max": 3})").has_contour());
  EXPECT_TRUE(Resolve("{}", kObserved).parts().exploit().has_dkl());
  const Resolved plain = Resolve("{}");
  EXPECT_TRUE(plain.parts().surrogate().has_ensemble() && plain.parts().candidates().sobol().has_count());
  EXPECT_EQ(plain.weight(), 0);
  EXPECT_EQ(plain.strategy->opening().ShortDebugString(), "size: 5 method: SOBOL");
}

TEST(Resolve, AScoreNamedAloneGetsAllTheWeight) {
  EXPECT_EQ(Custom(R"("explore": {"igs": {}})").weight(), 1);
  EXPECT_EQ(Custom(R"("exploit": {"igs": {}})").weight(), 0);
  EXPECT_EQ(Custom(R"("explore": {"igs": {}}, "exploit": {"qbc": {}})").weight(), 0.5);
}

TEST(Resolve, ThePresetIsThePapersMethod) {
  const Resolved preset = Resolve(R"({"bheem": {"tau": 0.2}})");
  EXPECT_EQ(preset.strategy->opening().ShortDebugString(), "size: 3 method: RANDOM");
  const v1::Composition parts = preset.parts();
  EXPECT_TRUE(parts.explore().has_igs() && parts.exploit().has_qbc() && parts.scaling() == v1::Composition::RANGE);
  EXPECT_EQ(parts.trade_off().bheem().ShortDebugString(),
            "nu: 0.001 tau: 0.2 shape_min: 0.1 shape_max: 5 chain_length: 2000");
  EXPECT_THAT(parts.surrogate().gaussian_process().kernels(), ElementsAre(v1::Surrogate::GaussianProcess::MATERN_3_2));
}

TEST(Resolve, RefusesWhatHasNoMeaningAndSaysWhatToDo) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("exploit": {"d_optimal": {}})", "set the surrogate to `polynomial_chaos`"},
      {R"("explore": {"bme": {}})", "give a response `observed` data"},
      {R"("exploit": {"expected_improvement": {}})", "`maximize` or `minimize`"},
      {R"("exploit": {"contour": {}})", "`threshold`"},
      {R"("trade_off": {"epsilon_decreasing": {}})", "set `budget`"},
      {R"("trade_off": {"fixed": {"explore_weight": 1.5}})", "1.5 must be between 0 and 1"},
      {R"("trade_off": {"probabilistic": {"decay": "NaN"}})", "decay"},
      {R"("trade_off": {"bheem": {"shape_min": 6}})", "must not exceed shape_max"},
      {R"("candidates": {"random": {"count": 0}})", "candidates.random.count"},
      {R"("candidates": {"sobol": {"count": 4000000000}})", "4000000000 must be between"},
      {R"("candidates": {"dual_annealing": {}}, "explore": {"random": {}})", "no peak"},
      {R"("scaling": 7)", "RANK or RANGE"}};
  for (const auto& [parts, advice] : cases) {
    EXPECT_THAT(Custom(parts).strategy.status(), IsError(absl::StatusCode::kInvalidArgument, advice));
  }
  const std::string pool = R"("pool": {"columns": [{"name": "x0", "numbers": [0]}, {"name": "x1", "numbers": [1]}]})";
  EXPECT_THAT(Custom(R"("candidates": {"dual_annealing": {}})", pool).strategy.status(),
              IsError(absl::StatusCode::kInvalidArgument, "pool"));
}

TEST(Resolve, WarnsOfDoubtfulChoices) {
  EXPECT_THAT(Custom(R"("exploit": {"ie": {}})", kObserved).warnings, ElementsAre(HasSubstr("never explores")));
  EXPECT_THAT(Custom(R"("exploit": {"ie": {}}, "explore": {"space_filling": {}})", kObserved).warnings, ElementsAre());
  const Resolved annealed = Custom(R"("candidates": {"dual_annealing": {}}, "trade_off": {"adaptive": {}})");
  EXPECT_THAT(annealed.warnings, ElementsAre(HasSubstr("exploit only")));
  EXPECT_TRUE(annealed.parts().trade_off().has_fixed());
}

}  // namespace
}  // namespace sonde::test
