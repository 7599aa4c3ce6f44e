// The same work through each interface: import results, take steps, predict, and list the trials.
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include "bench/speed/bench.h"
#include "bench/speed/lab.h"
#include "support/testing.h"

namespace sonde::bench {
namespace {

using test::Ok;

constexpr int kDimension = 3;
constexpr int kSteps = 5;

// A new server and session, and the same data for every interface, as messages and as results.csv and points.csv.
class Course {
 public:
  Course(std::string interface, int results, int points)
      : interface_(std::move(interface)), import_(lab_.Results(results)) {
    *posterior_.mutable_points() = lab_.Points(points);
    std::ofstream measured(folder_ / "results.csv");
    measured << "x0,x1,x2,y0\n";
    for (const v1::Result& result : import_.results()) {
      const auto x = [&](const char* name) { return result.point().fields().at(name).number_value(); };
      measured << fmt::format("{},{},{},{}\n", x("x0"), x("x1"), x("x2"), result.values().at("y0"));
    }
    std::ofstream asked(folder_ / "points.csv");
    asked << "x0,x1,x2\n";
    for (int i = 0; i < points; ++i) {
      const auto x = [&](int j) { return posterior_.points().columns(j).numbers(i); };
      asked << fmt::format("{},{},{}\n", x(0), x(1), x(2));
    }
  }

  void ThroughGrpc() {
    const Client& client = bench_.client();
    Row("import", 1, [&] { Ok(client.ReportResult(import_)); });
    lab_.Suggest();
    Row("step", kSteps, [&] { lab_.Step(); });
    Row("predict", 1, [&] { Ok(client.GetPosterior(posterior_)); });
    Row("list", 1, [&] { Ok(client.ListTrials(lab_.Ask<v1::ListTrialsRequest>(R"("page_size": 100000)"))); });
  }

  void ThroughCommandLine() {
    Row("import", 1, [&] { Sonde({"import", "s", "results.csv"}); });
    const auto suggest = [&] {
      return v1::SuggestNextResponse(test::Json("$0", Sonde({"suggest", "s", "--json"}))).trials(0);
    };
    v1::Trial trial = suggest();
    Row("step", kSteps, [&] {
      Sonde({"report", "s", trial.trial_id(), fmt::format("y0={}", lab_.Measure(trial).values().at("y0"))});
      trial = suggest();
    });
    Row("predict", 1, [&] { Sonde({"predict", "s", "points.csv", "-o", "predicted.csv"}); });
    Row("list", 1, [&] { Sonde({"export", "s", "trials.csv"}); });
    Row("draft a spec", 1, [&] { Sonde({"init", "results.csv"}); });
    Row("suggest, with its embedded server", 3, [&] {
      Run({test::Program("sonde"), "suggest", "s", "--store", bench_.server.store()});
    });
  }

  // The script times itself, so that starting Python is left out.
  void ThroughScript(const std::string& interface) {
    const std::string address = interface == "http" ? bench_.server.http_address() : bench_.server.address();
    std::istringstream lines(
        Run({SONDE_PYTHON, "-B", test::SourceDir() + "/tests/bench/speed/interfaces.py", interface, address}));
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string task;
      words >> task;
      Timing timing{{std::istream_iterator<double>(words), {}}};
      std::ranges::sort(timing.seconds);
      bench_.Print(Name(task), timing);
    }
  }

 private:
  std::string Name(const std::string& task) const {
    return fmt::format(
        "n = {}, {}: {}{}", import_.results_size(), interface_, task,
        task == "predict" ? fmt::format(" at {} points", posterior_.points().columns(0).numbers_size()) : "");
  }

  void Row(const std::string& task, int runs, const std::function<void()>& work) const {
    bench_.Row(Name(task), runs, work);
  }

  std::string Run(const std::vector<std::string>& command) const {
    const test::Outcome outcome =
        test::RunProgram(command, folder_.path(), {"PYTHONPATH=" + test::SourceDir() + "/tests/python"});
    if (outcome.exit_code != 0) throw std::runtime_error(command[1] + ": " + outcome.err);
    return outcome.out;
  }

  std::string Sonde(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), test::Program("sonde"));
    arguments.insert(arguments.end(), {"--server", bench_.server.address()});
    return Run(arguments);
  }

  std::string interface_;
  test::TempDir folder_;
  Bench bench_;
  Lab lab_{bench_.client(), Problem(kDimension), "s"};
  v1::ReportResultRequest import_;
  v1::GetPosteriorRequest posterior_ = lab_.Ask<v1::GetPosteriorRequest>();
};

}  // namespace

void Interfaces(int results, int points) {
  Course("gRPC", results, points).ThroughGrpc();
  Course("command line", results, points).ThroughCommandLine();
  Course("HTTP", results, points).ThroughScript("http");
  Course("Python", results, points).ThroughScript("python");
}

}  // namespace sonde::bench
