// The analysis commands, through the command line and a real server.
#include <cmath>
#include <fstream>

#include "absl/strings/str_split.h"
#include "harness/processes.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// yield = 2 heat + time, plus 1 with the catalyst "Pd", measured on a grid; cost = heat + time.
class AnalysisCommands : public testing::Test {
 protected:
  void SetUp() override {
    Ok(server_.client().CreateSession(Json(R"({"session_id": "lab", "spec": {"seed": 1,
      "parameters": [{"name": "heat", "continuous": {"min": 0, "max": 1}},
                     {"name": "time", "continuous": {"min": 0, "max": 1}},
                     {"name": "catalyst", "categorical": {"labels": ["Ni", "Pd"]}}],
      "responses": [{"name": "yield", "goal": {"maximize": {}}, "target_error": 0.1},
                    {"name": "cost", "limits": {"max": 1.5}, "observed": {"value": 1, "stddev": 0.05}}],
      "strategy": {"custom": {"surrogate": {"polynomial_chaos": {}}}}}})")));
  }

  void Measure() const {
    v1::ReportResultRequest request = Json(R"({"session_id": "lab"})");
    for (int i = 0; i < 49; ++i) {
      const double heat = std::floor(i / 7.0) / 6;
      const double time = i % 7 / 6.0;
      *request.add_results() =
          Json(R"({"point": {"heat": $0, "time": $1, "catalyst": "$2"}, "values": {"yield": $3, "cost": $4}})", heat,
               time, i % 2 == 1 ? "Pd" : "Ni", 2 * heat + time + i % 2, heat + time);
    }
    Ok(server_.client().ReportResult(request));
  }

  Outcome Sonde(std::vector<std::string> words) const {
    words.insert(words.begin(), {Program("sonde"), "--server", server_.address()});
    return RunProgram(words);
  }

  template <typename Reply>
  Reply Ask(std::vector<std::string> words) const {
    words.emplace_back("--json");
    const Outcome outcome = Sonde(words);
    return Json("$0", outcome.exit_code == 0 ? outcome.out : outcome.err);
  }

  ServerProcess server_;
};

TEST_F(AnalysisCommands, EachSaysThatItNeedsAResult) {
  for (const char* command : {"best", "diagnose", "stats", "sensitivity", "calibrate"}) {
    const Outcome outcome = Sonde({command, "lab"});
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("no result yet")) << command;
  }
}

TEST_F(AnalysisCommands, BestKeepsLimitsAndFixedValues) {
  Measure();
  const auto best = Ask<v1::GetBestResponse>({"best", "lab"}).predicted();
  EXPECT_NEAR(best.mean().at("yield"), 3.5, 0.02);
  EXPECT_EQ(best.point().fields().at("catalyst").string_value(), "Pd");
  const std::string table = Sonde({"best", "lab", "--fix", "heat=0", "--fix", "catalyst=Ni"}).out;
  EXPECT_THAT(table, ContainsRegex("time +1 +1\n"));
  EXPECT_THAT(table, ContainsRegex("catalyst +Ni +Ni\n"));
  EXPECT_THAT(Sonde({"best", "lab", "--fix", "catalyst=Pt"}).err, HasSubstr("Pt"));
}

TEST_F(AnalysisCommands, StatsAndSensitivityMatchTheFormula) {
  Measure();
  const auto stats = Ask<v1::GetStatisticsResponse>({"stats", "lab", "--response", "cost", "-q", "0.125"});
  ASSERT_EQ(stats.responses_size(), 1);
  EXPECT_NEAR(stats.responses(0).quantiles(0).value(), 0.5, 0.005);
  EXPECT_NEAR(stats.in_spec_probability().value(), 0.875, 0.005);
  EXPECT_THAT(Sonde({"stats", "lab"}).out, ContainsRegex("yield +mean +2"));
  EXPECT_THAT(Sonde({"sensitivity", "lab"}).out, ContainsRegex("catalyst +0.375 +0.375 to 0.375 +0.375"));
}

TEST_F(AnalysisCommands, CalibrateWritesItsSamples) {
  Measure();
  const TempDir folder;
  const std::string report = Sonde({"calibrate", "lab", "-n", "300", "-o", folder / "samples.csv"}).out;
  EXPECT_THAT(report, HasSubstr("heat and time are hard to tell apart"));
  EXPECT_THAT(report, HasSubstr("catalyst is Pd with probability"));
  EXPECT_THAT(report, HasSubstr("Reliable."));
  std::ifstream file(folder / "samples.csv");
  EXPECT_EQ(std::count(std::istreambuf_iterator<char>(file), {}, '\n'), 301);
}

TEST_F(AnalysisCommands, DiagnoseAdvisesStoppingUntilASlipAppears) {
  Measure();
  EXPECT_THAT(Sonde({"diagnose", "lab"}).out, HasSubstr("You can stop"));
  const auto slip = Ok(server_.client().ReportResult(Json(R"({"session_id": "lab", "results": [
    {"point": {"heat": 0.4, "time": 0.1, "catalyst": "Ni"}, "values": {"yield": 90, "cost": 0.5}}]})")));
  const std::string report = Sonde({"diagnose", "lab"}).out;
  EXPECT_THAT(report, HasSubstr("Keep going"));
  EXPECT_THAT(report, HasSubstr("Check trial " + slip.trials(0).trial_id()));
}

// The commands of docs/calibration.md. The first trials go through a stand-in for Slurm, which runs the job in place.
TEST(CalibrationExample, FindsThePosteriorOfTheOde) {
  namespace fs = std::filesystem;
  const TempDir folder;
  fs::copy(SourceDir() + "/client/examples/calibration", folder.path());
  fs::create_directory(folder / "bin");
  std::ofstream(folder / "bin/sbatch") << "#!/bin/sh\nshift\necho Submitted batch job 1\nexec \"$@\"\n";
  fs::permissions(folder / "bin/sbatch", fs::perms::owner_all);
  const auto sonde = [&](const std::string& arguments) {
    std::vector<std::string> words = absl::StrSplit(arguments, ' ');
    words.insert(words.begin(), Program("sonde"));
    const Outcome outcome = RunProgram(
        words, folder.path(), {"SONDE_STORE=" + folder / "sonde.db", "PATH=" + folder / "bin:" + std::getenv("PATH")});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return outcome.out;
  };
  const std::string settings = " {growth_rate} {half_saturation} {cell_yield}";
  sonde("run fermenter.yaml -j 4 -n 6 -- sbatch --wait job.sh" + settings);
  EXPECT_THAT(sonde("calibrate fermenter"), HasSubstr("run more trials"));
  sonde("run fermenter.yaml -j 4 -- python3 fermenter.py" + settings);

  const v1::CalibrateResponse reply = Json("$0", sonde("calibrate fermenter --output posterior.csv --json"));
  EXPECT_TRUE(reply.reliable()) << reply.reliability();
  const std::vector<std::pair<double, double>> by_quadrature = {{0.4725, 0.0173}, {5.031, 0.728}, {0.5051, 0.00695}};
  ASSERT_EQ(reply.marginals_size(), 3);
  for (int j = 0; j < 3; ++j) {
    const auto [mean, stddev] = by_quadrature[j];
    EXPECT_NEAR(reply.marginals(j).mean(), mean, 0.2 * stddev);
    EXPECT_NEAR(reply.marginals(j).stddev(), stddev, 0.15 * stddev);
  }
  EXPECT_THAT(sonde("predict fermenter posterior.csv"), HasSubstr("sugar[12]"));
}

}  // namespace
}  // namespace sonde::test
