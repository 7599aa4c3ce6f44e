// A campaign without a server, whose results a test supplies.
#pragma once

#include <cmath>
#include <functional>
#include <numbers>

#include "analysis/analysis.h"
#include "support/specs.h"
#include "support/testing.h"

namespace sonde::test {

using Values = std::vector<double>;
using Simulator = std::function<Values(const Values& setting)>;

inline constexpr char kEnsemble[] = "{}";
inline constexpr char kProcess[] = R"({"gaussian_process": {"kernels": ["RBF"]}})";
inline constexpr char kChaos[] = R"({"polynomial_chaos": {}})";

// Parameters x0, x1, ... on one range, with the given responses.
inline v1::SessionSpec Box(int count, double min, double max, const std::string& responses = R"({"name": "y"})") {
  v1::SessionSpec spec = Alike(count, absl::Substitute(R"("continuous": {"min": $0, "max": $1})", min, max));
  spec.MergeFrom(v1::SessionSpec(Json(R"({"responses": [$0]})", responses)));
  return spec;
}

inline Values Ishigami(const Values& x) {
  return {std::sin(x[0]) * (1 + 0.1 * std::pow(x[2], 4)) + 7 * std::pow(std::sin(x[1]), 2)};
}

class Study {
 public:
  Study(v1::SessionSpec spec, const std::string& surrogate, int seed = 0);

  // Measures evenly spread settings, or the given ones.
  Study& Run(Index count, const Simulator& simulator);
  Study& RunAt(const Matrix& settings, const Simulator& simulator);

  // Trial ids are row numbers.
  const Campaign& campaign() const { return campaign_; }
  Campaign& campaign() { return campaign_; }
  Data& data() { return *data_; }
  v1::GetPosteriorResponse Predict(const Matrix& settings) const;

 private:
  v1::SessionSpec spec_;
  v1::Strategy strategy_;
  Space space_;
  Outputs outputs_;
  std::shared_ptr<Data> data_ = std::make_shared<Data>();
  Checkpoints checkpoints_;
  ModelCache cache_;
  Work work_;
  Fitter fitter_;
  Campaign campaign_;
};

// Whether every number in a message is finite.
bool AllFinite(const google::protobuf::Message& message);

}  // namespace sonde::test
