// What each part of a strategy, and each kind of space, costs.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "bench/speed/bench.h"
#include "bench/speed/lab.h"
#include "support/specs.h"

namespace sonde::bench {
namespace {

constexpr int kRuns = 100;
constexpr char kThousandCandidates[] = R"("candidates": {"sobol": {"count": 1000}})";

// The members of a message's first oneof, so that a new part is timed without being named here.
template <typename Part>
std::vector<std::string> KindsOf() {
  const google::protobuf::OneofDescriptor& kind = *Part::descriptor()->oneof_decl(0);
  std::vector<std::string> names;
  names.reserve(kind.field_count());
  for (int i = 0; i < kind.field_count(); ++i) names.push_back(kind.field(i)->name());
  return names;
}

void TimeSteps(const Bench& bench, const std::string& name, const Problem& problem, const std::string& note) {
  Lab lab(bench.client(), problem);
  lab.Import(kRuns);
  lab.Suggest();
  bench.Row(
      name, 5, [&] { lab.Step(); }, note);
}

// Ten outputs with observations, so that every score has a meaning.
Problem Composed(const std::string& parts) {
  Problem problem = Problem(4, 10).With(fmt::format(R"("budget": 200, "strategy": {{"custom": {{{}}}}})", parts));
  for (int r = 0; r < problem.spec.responses_size(); ++r) {
    v1::Response::Observed& observed = *problem.spec.mutable_responses(r)->mutable_observed();
    observed.set_value(problem.truth({0.3, 0.6, 0.4, 0.7}, r));
    observed.set_stddev(0.1);
  }
  return problem;
}

double Hartmann3(const Point& x, int /*response*/) {
  constexpr std::array<double, 4> kDepths = {1, 1.2, 3, 3.2};
  constexpr std::array<std::array<double, 3>, 4> kRates = {{{3, 10, 30}, {0.1, 10, 35}, {3, 10, 30}, {0.1, 10, 35}}};
  constexpr std::array<std::array<double, 3>, 4> kCentres = {
      {{0.3689, 0.1170, 0.2673}, {0.4699, 0.4387, 0.7470}, {0.1091, 0.8732, 0.5547}, {0.0381, 0.5743, 0.8828}}};
  double y = 0;
  for (int i = 0; i < 4; ++i) {
    double distance = 0;
    for (int j = 0; j < 3; ++j) distance += kRates[i][j] * std::pow(x[j] - kCentres[i][j], 2);
    y -= kDepths[i] * std::exp(-distance);
  }
  return y;
}

}  // namespace

void ScoresGroup() {
  const Bench bench;
  for (const std::string& surrogate : KindsOf<v1::Surrogate>()) {
    for (const std::string& score : KindsOf<v1::Score>()) {
      if (score.ends_with("_optimal") && surrogate != "polynomial_chaos") continue;
      Problem problem = Composed(fmt::format(R"("surrogate": {{"{}": {{}}}}, "exploit": {{"{}": {{}}}}, {})", surrogate,
                                             score, kThousandCandidates));
      if (score == "expected_improvement") problem.spec.mutable_responses(0)->mutable_goal()->mutable_maximize();
      if (score == "contour") problem.spec.mutable_responses(0)->mutable_goal()->set_threshold(0);
      TimeSteps(bench, fmt::format("`{}` on `{}`", score, surrogate), problem, "bar: 100 ms");
    }
  }
  for (const std::string& candidates : KindsOf<v1::Candidates>()) {
    const bool annealing = candidates == "dual_annealing";
    TimeSteps(bench, fmt::format("Candidates `{}`", candidates),
              Composed(fmt::format(R"("exploit": {{"variance": {{}}}}, "candidates": {{"{}": {{{}}}}})", candidates,
                                   annealing ? "" : R"("count": 1000)")),
              annealing ? "bar: 500 ms" : "bar: 100 ms");
  }
  for (const std::string& trade_off : KindsOf<v1::TradeOff>()) {
    TimeSteps(bench, fmt::format("Trade-off `{}`", trade_off),
              Composed(fmt::format(
                  R"("explore": {{"igs": {{}}}}, "exploit": {{"eigf": {{}}}}, "trade_off": {{"{}": {{}}}}, {})",
                  trade_off, kThousandCandidates)),
              "bar: 100 ms");
  }
}

void BheemGroup() {
  const Bench bench;
  Problem problem = Problem(3).With(R"("strategy": {"bheem": {}})");
  problem.truth = Hartmann3;
  problem.noise = 0.3;
  Lab lab(bench.client(), problem);
  const Timing timing = bench.Time(1, [&] {
    // The opening design is not among the queries.
    while (lab.Step().explanation().source() == v1::Explanation::OPENING) continue;
    for (int query = 0; query < 100; ++query) lab.Step();
  });
  bench.Print("Opening design and 100 queries on Hartmann 3-D", timing,
              fmt::format("error {:.3g}; bar: 10 s", lab.Error()));
}

void SpacesGroup() {
  const Bench bench;
  const auto time = [&](const std::string& name, const std::string& fields, const std::string& limits = "") {
    Problem problem(10);
    v1::SessionSpec space = test::Alike(10, fields, limits);
    problem.spec.mutable_parameters()->Swap(space.mutable_parameters());
    problem.spec.mutable_constraints()->Swap(space.mutable_constraints());
    Lab lab(bench.client(), problem);
    lab.Suggest(kRuns);
    lab.Step();
    bench.Row(name + ", n = 100, d = 10: step", 9, [&] { lab.Step(); });
  };
  const std::string unit_range = R"("continuous": {"min": 0, "max": 1})";
  const std::string mixture = R"("min": 1, "max": 1)";
  time("Box", unit_range);
  time("Log scales", R"("continuous": {"min": 0.001, "max": 1, "log": true})");
  time("Grid of 20 levels", R"("continuous": {"min": 0.05, "max": 1, "step": 0.05})");
  time("Beta distributions", unit_range + R"(, "distribution": {"beta": {"alpha": 2, "beta": 5}})");
  time("Sum at most 1", unit_range, R"("max": 1)");
  time("Mixture", unit_range, mixture);
  time("Mixture in steps, with optional parts",
       R"("continuous": {"min": 0.05, "max": 1, "step": 0.01, "or_zero": true})", mixture);
}

}  // namespace sonde::bench
