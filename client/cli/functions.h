// Test functions: the six of the BHEEM paper, and two models from engineering and chemistry.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace sonde::cli {

struct TestFunction {
  struct Input {
    std::string name;
    double min;
    double max;
    bool log = false;

    // The value this share of the way from `min` to `max`.
    double At(double share) const;
  };

  std::string name;
  std::string description;
  std::vector<Input> inputs;
  std::string response;
  double (*value)(std::span<const double> x);
};

const std::vector<TestFunction>& TestFunctions();

}  // namespace sonde::cli
