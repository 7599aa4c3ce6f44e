// Many campaigns, for each problem, strategy and seed, and what they add up to.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/chart.h"
#include "cli/problem.h"
#include "cli/spec_file.h"

namespace sonde::cli {

struct Course {
  Problem problem;
  std::vector<int> checkpoints;
};

struct Race {
  std::vector<Course> courses;
  std::vector<NamedStrategy> strategies;
  std::uint64_t first_seed = 0;
  int seeds = 0;
  int parallel = 1;
  // If set, each campaign adds a line of JSON to this file as it ends, and one that is there already is not run.
  std::string journal;
};

// One response of one problem.
struct Standings {
  std::string problem;
  std::string response;
  int seeds = 0;  // that all strategies finished; only these count
  std::vector<Curve> curves;
};

// Runs seed by seed. After an interruption, it returns what had finished.
absl::StatusOr<std::vector<Standings>> RunRace(const Client& client, const Race& race);

}  // namespace sonde::cli
