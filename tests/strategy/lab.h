// A campaign without a server, for the parts of a strategy.
#pragma once

#include <functional>

#include "strategy/score.h"
#include "strategy/strategy.h"
#include "support/specs.h"
#include "support/testing.h"

namespace sonde::test {

// Parameters x0, x1, ... in [0, 1], with further fields of a spec. The response is y unless they name others.
v1::SessionSpec Cube(int dimension, const std::string& fields = "");

Matrix Column(const std::vector<double>& values);
std::vector<double> Listed(const Matrix& values);
inline auto Near(const std::vector<double>& values, double tolerance = 1e-6) {
  return testing::Pointwise(testing::DoubleNear(tolerance), values);
}

// The least distance between two rows.
double Closest(const Matrix& points);

class Lab {
 public:
  explicit Lab(v1::SessionSpec spec, ThreadPool* pool = nullptr);

  Lab& Import(const Matrix& settings, const Matrix& values);
  // The settings of a SuggestNextRequest with these fields, which become pending.
  Matrix Suggest(int count, const std::string& fields = "");
  // Gives every pending trial its values.
  void Measure(const std::function<RowVector(const RowVector&)>& experiment);

  // A score's values under `posterior`, or under the campaign's own.
  Vector Values(const std::string& score, const Matrix& candidates,
                std::shared_ptr<const Posterior> posterior = nullptr);
  // Valid until the next call.
  const Step& StepWith(std::shared_ptr<const Posterior> posterior = nullptr);

  Campaign& campaign() { return campaign_; }
  // Of the last Suggest().
  const std::vector<Suggestion>& batch() const { return batch_; }

 private:
  v1::SessionSpec spec_;
  Space space_;
  Outputs outputs_;
  std::vector<std::string> warnings_;
  v1::Strategy strategy_;
  Checkpoints checkpoints_;
  ModelCache cache_;
  Work work_;
  Fitter fitter_;
  Campaign campaign_;
  std::vector<Suggestion> batch_;
  std::shared_ptr<const Posterior> posterior_;
  std::unique_ptr<Feasibility> feasibility_;
  std::unique_ptr<Step> step_;
};

}  // namespace sonde::test
