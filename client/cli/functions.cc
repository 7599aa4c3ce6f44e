#include "cli/functions.h"

#include <fmt/core.h>

#include <boost/random/sobol.hpp>
#include <cmath>
#include <numbers>
#include <random>

#include "base/errors.h"
#include "base/limits.h"
#include "cli/problem.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

using Inputs = std::span<const double>;
using std::exp;
using std::pow;
using std::numbers::pi;

double Jump(Inputs x) {
  return x[0] <= 25 ? 3.5 * exp(-pow(x[0] - 10, 2) / 200) : 8 - 3.5 * exp(-pow(x[0] - 35, 2) / 200);
}

double Spike(Inputs x) { return std::sin(x[0]) + 2 * exp(-30 * x[0] * x[0]); }

double ThreeHumpCamel(Inputs x) {
  return 2 * pow(x[0], 2) - 1.05 * pow(x[0], 4) + pow(x[0], 6) / 6 + x[0] * x[1] + pow(x[1], 2);
}

double SixHumpCamel(Inputs x) {
  return (4 - 2.1 * pow(x[0], 2) + pow(x[0], 4) / 3) * pow(x[0], 2) + x[0] * x[1] +
         (4 * pow(x[1], 2) - 4) * pow(x[1], 2);
}

double Hartmann3(Inputs x) {
  constexpr double kDepth[] = {1.0, 1.2, 3.0, 3.2};
  constexpr double kSharpness[4][3] = {{3, 10, 30}, {0.1, 10, 35}, {3, 10, 30}, {0.1, 10, 35}};
  constexpr double kCentre[4][3] = {
      {0.3689, 0.1170, 0.2673}, {0.4699, 0.4387, 0.7470}, {0.1091, 0.8732, 0.5547}, {0.0381, 0.5743, 0.8828}};
  double sum = 0;
  for (int well = 0; well < 4; ++well) {
    double distance = 0;
    for (int i = 0; i < 3; ++i) distance += kSharpness[well][i] * pow(x[i] - kCentre[well][i], 2);
    sum -= kDepth[well] * exp(-distance);
  }
  return sum;
}

double RippledBowl(Inputs x) {
  double sum = 0;
  for (const double value : x) sum += value * value - std::cos(2 * pi * value);
  return sum / 2;
}

// Water flow through a borehole between two aquifers, in cubic metres a year (Harper and Gupta, 1983).
double Borehole(Inputs x) {
  const double log_ratio = std::log(x[1] / x[0]);
  return 2 * pi * x[2] * (x[3] - x[5]) /
         (log_ratio * (1 + 2 * x[6] * x[2] / (log_ratio * x[0] * x[0] * x[7]) + x[2] / x[4]));
}

// The percentage of B in A -> B -> C. Both steps are first order, and heat speeds the second up more.
double ReactorYield(Inputs x) {
  const double warmth = 1 / 360.0 - 1 / (x[0] + 273.15);
  const double forming = 0.25 * exp(5500 * warmth);
  const double decaying = 0.02 * exp(8000 * warmth);
  return 100 * forming / (forming - decaying) * (exp(-decaying * x[1]) - exp(-forming * x[1]));
}

std::vector<TestFunction::Input> Cube(int dimensions, double min, double max) {
  std::vector<TestFunction::Input> inputs;
  for (int i = 1; i <= dimensions; ++i) inputs.push_back({fmt::format("x{}", i), min, max});
  return inputs;
}

class NoisyFunction : public Experiment {
 public:
  NoisyFunction(const TestFunction& function, double noise, std::uint64_t seed)
      : function_(function), noise_(noise), random_(seed) {}

  absl::StatusOr<v1::Result> Run(const v1::Trial& trial) override {
    std::vector<double> x;
    x.reserve(function_.inputs.size());
    for (const auto& input : function_.inputs) x.push_back(trial.point().fields().at(input.name).number_value());
    v1::Result result;
    (*result.mutable_values())[function_.response] = function_.value(x) + noise_ * normal_(random_);
    return result;
  }

 private:
  const TestFunction& function_;
  double noise_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
};

Instance FunctionInstance(const TestFunction& function, std::optional<double> snr_decibels, std::uint64_t seed) {
  constexpr int kTestPoints = 1000;
  Instance instance{.truth = {{}}};
  instance.spec.add_responses()->set_name(function.response);
  for (const auto& input : function.inputs) {
    v1::Parameter& parameter = *instance.spec.add_parameters();
    parameter.set_name(input.name);
    parameter.mutable_continuous()->set_min(input.min);
    parameter.mutable_continuous()->set_max(input.max);
    parameter.mutable_continuous()->set_log(input.log);
    instance.test_points.add_columns()->set_name(input.name);
  }
  boost::random::sobol sobol(function.inputs.size());
  double power = 0;
  for (int row = 0; row < kTestPoints; ++row) {
    std::vector<double> x;
    for (const auto& input : function.inputs) {
      const double share = std::ldexp(static_cast<double>(sobol()), -64);
      v1::Column& column = *instance.test_points.mutable_columns(x.size());
      column.add_numbers(x.emplace_back(input.At(share)));
    }
    power += pow(instance.truth[0].emplace_back(function.value(x)), 2) / kTestPoints;
  }
  const double noise = snr_decibels ? std::sqrt(power / pow(10, *snr_decibels / 10)) : 0;
  instance.experiment = std::make_unique<NoisyFunction>(function, noise, seed);
  return instance;
}

}  // namespace

double TestFunction::Input::At(double share) const {
  return log ? min * pow(max / min, share) : std::lerp(min, max, share);
}

const std::vector<TestFunction>& TestFunctions() {
  static const std::vector<TestFunction> functions = {
      {"f1", "two humps with a jump between them; 1 input", Cube(1, 0, 50), "y", Jump},
      {"f2", "a sine with a narrow spike; 1 input", Cube(1, -2, 2), "y", Spike},
      {"f3", "three-hump camel; 2 inputs", Cube(2, -5, 5), "y", ThreeHumpCamel},
      {"f4", "six-hump camel; 2 inputs", Cube(2, -2, 2), "y", SixHumpCamel},
      {"f5", "Hartmann; 3 inputs", Cube(3, 0, 1), "y", Hartmann3},
      {"f6", "a bowl with ripples; 10 inputs", Cube(10, -5, 5), "y", RippledBowl},
      {"reactor",
       "the yield of an intermediate; 2 inputs",
       {{"celsius", 40, 160}, {"minutes", 0.5, 60, true}},
       "yield",
       ReactorYield},
      {"borehole",
       "water flow between two aquifers; 8 inputs",
       {{"rw", 0.05, 0.15},
        {"r", 100, 50'000},
        {"Tu", 63'070, 115'600},
        {"Hu", 990, 1110},
        {"Tl", 63.1, 116},
        {"Hl", 700, 820},
        {"L", 1120, 1680},
        {"Kw", 9855, 12'045}},
       "flow",
       Borehole}};
  return functions;
}

absl::StatusOr<Problem> FunctionProblem(const std::string& name, std::optional<double> snr_decibels) {
  const auto function = std::ranges::find(TestFunctions(), name, &TestFunction::name);
  if (function == TestFunctions().end()) {
    return absl::NotFoundError(Quote(name) + " is neither a file nor one of the test functions:\n" + FunctionList());
  }
  return Problem{name, snr_decibels ? fmt::format("{} dB", *snr_decibels) : "exact", limits::kTrialsPerSession,
                 [=](std::uint64_t seed) { return FunctionInstance(*function, snr_decibels, seed); }};
}

std::string FunctionList() {
  std::string list;
  for (const TestFunction& function : TestFunctions()) {
    list += fmt::format("{}  {:<10}{}", list.empty() ? "" : "\n", function.name, function.description);
  }
  return list;
}

}  // namespace sonde::cli
