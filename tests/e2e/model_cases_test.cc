// Awkward results, and what the default surrogate makes of them.
#include <cmath>
#include <random>

#include "harness/processes.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

double Hill(double a, double b) { return std::sin(3 * a) + b * b; }

class ModelCases : public testing::Test {
 protected:
  void Create(const std::string& id) {
    Ok(client().CreateSession(Json(R"({"session_id": "$0", "spec": {"seed": 1, "responses": [{"name": "y"}],
        "parameters": [{"name": "a", "continuous": {"min": 0, "max": 1}},
                       {"name": "b", "continuous": {"min": 0, "max": 1}}]}})",
                                   id)));
  }

  std::string Report(const std::string& id, double a, double b, double y) {
    v1::ReportResultRequest request = Json(R"({"session_id": "$0", "results": [{}]})", id);
    v1::Result& result = *request.mutable_results(0);
    (*result.mutable_point()->mutable_fields())["a"].set_number_value(a);
    (*result.mutable_point()->mutable_fields())["b"].set_number_value(b);
    (*result.mutable_values())["y"] = y;
    return Ok(client().ReportResult(request)).trials(0).trial_id();
  }

  // A new session with 30 evenly spread results, each with noise of 0.02.
  void Spread(const std::string& id, double scale = 1, double shift = 0) {
    Create(id);
    std::mt19937 engine(2);
    std::normal_distribution<double> noise(0, 0.02);
    for (int i = 0; i < 30; ++i) {
      const double a = (i + 0.5) / 30;
      const double b = std::fmod(0.5 + i * 0.618034, 1);
      Report(id, a, b, shift + scale * (Hill(a, b) + noise(engine)));
    }
  }

  v1::GetPosteriorResponse::Prediction At(const std::string& id, double a, double b) {
    return Ok(client().GetPosterior(Json(R"({"session_id": "$0", "points": {"columns": [
        {"name": "a", "numbers": [$1]}, {"name": "b", "numbers": [$2]}]}})",
                                         id, a, b)))
        .responses(0);
  }

  std::pair<double, double> Next(const std::string& id) {
    const v1::Trial trial = Ok(client().SuggestNext(Json(R"({"session_id": "$0"})", id))).trials(0);
    return {trial.point().fields().at("a").number_value(), trial.point().fields().at("b").number_value()};
  }

  const Client& client() const { return server_.client(); }

  ServerProcess server_;
};

TEST_F(ModelCases, ReplicatesNarrowThePosteriorAndRevealTheNoise) {
  Spread("s");
  const double before = At("s", 0.95, 0.05).stddev(0);
  std::mt19937 engine(3);
  std::normal_distribution<double> noise(0, 0.02);
  for (int i = 0; i < 50; ++i) Report("s", 0.95 + i % 2 * 1e-12, 0.05, Hill(0.95, 0.05) + noise(engine));
  const auto after = At("s", 0.95, 0.05);
  EXPECT_LT(after.stddev(0), std::min(before / 2, 0.005));
  EXPECT_NEAR(after.mean(0), Hill(0.95, 0.05), 0.01);
  EXPECT_NEAR(after.noise_stddev(), 0.02, 0.005);
}

TEST_F(ModelCases, TooLittleToFitKeepsRealUncertaintyAndExplores) {
  Create("s");
  Report("s", 0.1, 0.1, 1);
  EXPECT_NEAR(At("s", 0.9, 0.9).mean(0), 1, 1e-9);
  EXPECT_GT(At("s", 0.9, 0.9).stddev(0), 0.3);
  std::vector<std::pair<double, double>> tried = {{0.1, 0.1}};
  for (int i = 0; i < 15; ++i) {
    const auto [a, b] = Next("s");
    for (const auto& [c, d] : tried) EXPECT_GT(std::hypot(a - c, b - d), 0.02);
    tried.emplace_back(a, b);
    Report("s", a, b, 1);
  }
  EXPECT_GT(At("s", 0.5, 1).stddev(0), 0.01);
  EXPECT_FALSE(Ok(client().GetDiagnostics(Json(R"({"session_id": "s"})"))).can_stop());
}

TEST_F(ModelCases, UnitsAndOffsetsChangeNothing) {
  Spread("plain");
  Spread("scaled", -5e4);
  Spread("shifted", 1, 1e6);
  for (const auto& [a, b] : {std::pair{0.3, 0.9}, {1, 0}, {0.55, 0.45}}) {
    const auto plain = At("plain", a, b);
    const double tolerance = 0.02 * plain.stddev(0);
    EXPECT_NEAR(At("scaled", a, b).mean(0) / -5e4, plain.mean(0), tolerance);
    EXPECT_NEAR(At("scaled", a, b).stddev(0) / 5e4, plain.stddev(0), tolerance);
    EXPECT_NEAR(At("shifted", a, b).mean(0) - 1e6, plain.mean(0), tolerance);
    EXPECT_NEAR(At("shifted", a, b).stddev(0), plain.stddev(0), tolerance);
  }
}

TEST_F(ModelCases, AWildValueIsFlaggedAndSparesTheRest) {
  int count = 0;
  for (const double slip : {2.0, -40.0, 3e3, 1e6, 1e50, -1e300}) {
    SCOPED_TRACE(slip);
    const std::string id = "s" + std::to_string(++count);
    Spread(id);
    Next(id);
    const std::string wild = Report(id, 0.25, 0.25, Hill(0.25, 0.25) + slip);
    for (const auto& [a, b] : {std::pair{0.8, 0.2}, {0.5, 0.5}, {0.2, 0.8}}) {
      EXPECT_NEAR(At(id, a, b).mean(0), Hill(a, b), 0.08);
      EXPECT_LT(At(id, a, b).stddev(0), 0.15);
    }
    const auto diagnostics = Ok(client().GetDiagnostics(Json(R"({"session_id": "$0"})", id))).responses(0);
    ASSERT_FALSE(diagnostics.suspects().empty());
    EXPECT_EQ(diagnostics.suspects(0).trial_id(), wild);
  }
}

}  // namespace
}  // namespace sonde::test
