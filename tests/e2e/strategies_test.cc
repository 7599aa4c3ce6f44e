// Every part of a strategy, and the situations that choosing must cope with, through a real server.
#include <cmath>
#include <set>

#include "harness/processes.h"
#include "sonde/v1/strategy.pb.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using Place = std::pair<double, double>;

Place PlaceOf(const v1::Trial& trial) {
  return {trial.point().fields().at("a").number_value(), trial.point().fields().at("b").number_value()};
}

class Strategies : public testing::Test {
 protected:
  // Parameters a and b in [0, 1], and one response y.
  void Create(const std::string& fields, const std::string& response = "") {
    id_ = Ok(server_.client().CreateSession(Json(R"({"spec": {"seed": 4, "responses": [{"name": "y"$1}], $0,
        "parameters": [{"name": "a", "continuous": {"min": 0, "max": 1}},
                       {"name": "b", "continuous": {"min": 0, "max": 1}}]}})",
                                                 fields, response)))
              .session_id();
  }

  std::vector<v1::Trial> Ask(int count, const std::string& fields = "") {
    const auto reply =
        Ok(server_.client().SuggestNext(Json(R"({"session_id": "$0", "count": $1$2})", id_, count, fields)));
    return {reply.trials().begin(), reply.trials().end()};
  }

  void Tell(const v1::Trial& trial, const std::string& outcome) {
    Ok(server_.client().ReportResult(
        Json(R"({"session_id": "$0", "results": [{"trial_id": "$1", $2}]})", id_, trial.trial_id(), outcome)));
  }

  void Measure(const v1::Trial& trial) {
    const auto [a, b] = PlaceOf(trial);
    Tell(trial, absl::Substitute(R"("values": {"y": $0})", std::sin(2 * a) + 0.5 * std::sin(5 * b)));
  }

  // Spends a budget of 16 in batches of 3, which do not divide it.
  void Finish(const std::string& parts) {
    SCOPED_TRACE(parts);
    Create(R"("budget": 16, "strategy": {"custom": {)" + parts + "}}",
           R"(, "observed": {"value": 0.5, "stddev": 0.1}, "goal": {"maximize": {}}, "limits": {"max": 1})");
    std::set<Place> places;
    int scored = 0;
    for (auto batch = Ask(3); !batch.empty(); batch = Ask(3)) {
      for (const v1::Trial& trial : batch) {
        EXPECT_TRUE(places.insert(PlaceOf(trial)).second);
        const v1::Explanation& why = trial.explanation();
        scored += why.mean_size() == 1 && (why.has_explore_score() || why.has_exploit_score()) ? 1 : 0;
        Measure(trial);
      }
    }
    EXPECT_EQ(places.size(), 16);
    EXPECT_EQ(scored, 10);
  }

  // Of 30 suggestions after the first 20, how many have a > 0.7, where every trial fails.
  int LateFailures(bool infeasible, const std::string& response = "") {
    Create(R"("budget": 50)", response);
    int failures = 0;
    for (int i = 0; i < 50; ++i) {
      const v1::Trial trial = Ask(1).at(0);
      if (PlaceOf(trial).first <= 0.7) {
        Measure(trial);
        continue;
      }
      Tell(trial, absl::Substitute(R"("failure": {"infeasible": $0})", infeasible));
      failures += i >= 20 ? 1 : 0;
    }
    return failures;
  }

  ServerProcess server_;
  std::string id_;
};

// The names come from the protos, so a new part cannot be left out.
std::vector<std::string> PartNames(const google::protobuf::Descriptor& part) {
  std::vector<std::string> names(part.field_count());
  for (int i = 0; i < part.field_count(); ++i) names[i] = part.field(i)->name();
  return names;
}

TEST_F(Strategies, EveryScoreFinishesACampaign) {
  for (const std::string& name : PartNames(*v1::Score::descriptor())) {
    Finish(absl::Substitute(R"("surrogate": {"polynomial_chaos": {}}, "exploit": {"$0": {}})", name));
    if (name.ends_with("_optimal")) continue;
    Finish(absl::Substitute(R"("explore": {"$0": {}}, "exploit": {"eigf": {}}, "trade_off": {"bheem": {}})", name));
  }
}

TEST_F(Strategies, EveryOtherPartFinishesACampaign) {
  for (const auto& [field, part] : {std::pair("surrogate", v1::Surrogate::descriptor()),
                                    {"candidates", v1::Candidates::descriptor()},
                                    {"trade_off", v1::TradeOff::descriptor()}}) {
    for (const std::string& name : PartNames(*part)) Finish(absl::Substitute(R"("$0": {"$1": {}})", field, name));
  }
}

TEST_F(Strategies, BheemReportsItsPosteriorAndChain) {
  Create(R"("strategy": {"bheem": {}})");
  for (int i = 0; i < 8; ++i) Measure(Ask(1).at(0));
  const v1::Explanation why = Ask(1).at(0).explanation();
  const v1::WeightPosterior& eta = why.weight_posterior();
  EXPECT_EQ(why.explore_weight(), eta.mean());
  EXPECT_TRUE(eta.lower() < eta.mean() && eta.mean() < eta.upper()) << eta.DebugString();
  EXPECT_GT(eta.effective_samples(), 100);
  EXPECT_GT(eta.acceptance_rate(), 0.1);
  EXPECT_NEAR(eta.r_hat(), 1, 0.05);
}

TEST_F(Strategies, ARegionThatAlwaysFailsIsRarelySuggested) {
  EXPECT_LE(LateFailures(true), 3);
  EXPECT_LE(LateFailures(true, R"(, "goal": {"maximize": {}})"), 5);  // the optimum lies inside the region
}

TEST_F(Strategies, AnOptimumOnTheEdgeOfFailureCostsNoWholePlate) {
  Create(R"("budget": 96)", R"(, "goal": {"maximize": {}})");
  for (int plate = 0; plate < 6; ++plate) {
    int failures = 0;
    for (const v1::Trial& trial : Ask(16)) {
      const auto [a, b] = PlaceOf(trial);
      failures += a > 0.7 ? 1 : 0;
      Tell(trial, a > 0.7 ? R"("failure": {"infeasible": true})"
                          : absl::Substitute(R"("values": {"y": $0})", a - std::pow(b - 0.4, 2)));
    }
    EXPECT_LE(failures, 6) << plate;
  }
  const auto best = Ok(server_.client().GetBest(Json(R"({"session_id": "$0"})", id_))).predicted();
  EXPECT_THAT(best.point().fields().at("a").number_value(), testing::AllOf(testing::Gt(0.68), testing::Le(0.7)));
}

TEST_F(Strategies, TheFarSideOfAFailingBandIsFound) {
  Create(R"("budget": 60)", R"(, "goal": {"maximize": {}})");
  const auto run = [&](const v1::Trial& trial) {
    const auto [a, b] = PlaceOf(trial);
    Tell(trial, a > 0.4 && a < 0.7
                    ? R"("failure": {"infeasible": true})"
                    : absl::Substitute(R"("values": {"y": $0})", -std::pow(a - 0.9, 2) - std::pow(b - 0.5, 2)));
    return a;
  };
  for (const char* a : {"0.1", "0.25", "0.38", "0.45", "0.55"}) {
    for (const v1::Trial& trial : Ask(3, absl::Substitute(R"(, "fixed": {"a": $0})", a))) run(trial);
  }
  EXPECT_THAT(Ok(server_.client().SuggestNext(Json(R"({"session_id": "$0", "fixed": {"a": 0.5}})", id_))).warnings(),
              testing::ElementsAre(testing::HasSubstr("likely to be infeasible")));
  double farthest = 0;
  for (int i = 0; i < 20; ++i) farthest = std::max(farthest, run(Ask(1).at(0)));
  EXPECT_GT(farthest, 0.7);
}

TEST_F(Strategies, ARegionThatAlwaysFailsDoesNotHoldUpStopping) {
  LateFailures(true, R"(, "target_error": 0.01)");
  const auto diagnostics = Ok(server_.client().GetDiagnostics(Json(R"({"session_id": "$0"})", id_)));
  EXPECT_TRUE(diagnostics.can_stop()) << diagnostics.advice();
}

TEST_F(Strategies, ATransientFailureRepelsNothing) { EXPECT_GE(LateFailures(false), 9); }

TEST_F(Strategies, OnePlateSharesOneOven) {
  Create(R"("budget": 300)");
  std::set<double> ovens;
  for (const char* fields : {R"(, "shared": ["a"])", R"(, "shared": ["a"])", R"(, "fixed": {"a": 0.25})"}) {
    std::set<Place> places;
    for (const v1::Trial& trial : Ask(96, fields)) {
      places.insert(PlaceOf(trial));
      Measure(trial);
    }
    ASSERT_EQ(places.size(), 96);
    EXPECT_EQ(places.begin()->first, places.rbegin()->first);
    EXPECT_GT(places.rbegin()->second - places.begin()->second, 0.9);
    ovens.insert(places.begin()->first);
  }
  EXPECT_EQ(ovens.size(), 3);
  EXPECT_TRUE(ovens.contains(0.25));
}

TEST_F(Strategies, TwoPlatesAtOnceAndOneLostWell) {
  Create(R"("budget": 300)");
  for (const v1::Trial& trial : Ask(8)) Measure(trial);
  const std::vector<v1::Trial> first = Ask(96);
  std::set<Place> places;
  for (const auto& plate : {first, Ask(96)}) {
    for (const v1::Trial& trial : plate) places.insert(PlaceOf(trial));
  }
  EXPECT_EQ(places.size(), 192);
  Tell(first[0], R"("missing": ["y"])");
  for (int well = 1; well < 96; ++well) Measure(first[well]);
  for (const v1::Trial& trial : Ask(96)) {
    EXPECT_TRUE(places.insert(PlaceOf(trial)).second);
    const auto [a, b] = PlaceOf(trial);
    EXPECT_NEAR(trial.explanation().mean(0), std::sin(2 * a) + 0.5 * std::sin(5 * b), 0.05);
  }
  EXPECT_EQ(places.size(), 288);
}

}  // namespace
}  // namespace sonde::test
