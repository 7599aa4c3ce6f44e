// Experiments whose true answers are known, and the learning curves that they give.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/campaign.h"
#include "sheets/read.h"

namespace sonde::cli {

// One seed's version of a problem.
struct Instance {
  v1::SessionSpec spec;  // without strategy, budget or seed
  std::unique_ptr<Experiment> experiment;
  v1::Table test_points;
  std::vector<std::vector<double>> truth;  // by response, then by test point; NaN where it is not known
};

struct Problem {
  std::string name;
  std::string fingerprint;  // differs whenever the same seed could give other results
  int most_experiments = 0;
  std::function<Instance(std::uint64_t seed)> instance;
};

// A built-in function, with noise at this signal-to-noise ratio. The test points are 1,000 evenly spread ones.
absl::StatusOr<Problem> FunctionProblem(const std::string& name, std::optional<double> snr_decibels);
// One line for each: its name, and what it is.
std::string FunctionList();

// A table of past experiments. A share of its settings is held out, and the rest are the pool. An experiment gives
// one of its setting's rows, and the truth is their mean.
absl::StatusOr<Problem> TableProblem(const sheets::Sheet& sheet, sheets::DraftOptions columns, double holdout);

struct CurvePoint {
  int experiments = 0;
  std::vector<double> errors;  // root-mean-square, by response; NaN for one that has no result yet
};

struct Learning {
  v1::Strategy strategy;
  std::uint64_t seed = 0;
  std::vector<int> checkpoints;  // ascending numbers of experiments
  std::string session_id;        // generated if empty
  std::function<void(const v1::Trial&)> on_trial;
  bool keep_session = false;
};

// Runs the instance as a new session to the last checkpoint, and measures the error at each.
absl::StatusOr<std::vector<CurvePoint>> Learn(const Client& client, const Instance& instance, const Learning& learning);

// About ten round numbers that end at `budget`.
std::vector<int> DefaultCheckpoints(int budget);

}  // namespace sonde::cli
