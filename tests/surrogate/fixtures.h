// Small spaces and data for the surrogate's tests.
#pragma once

#include <cmath>
#include <functional>

#include "support/testing.h"
#include "surrogate/fitter.h"

namespace sonde::test {

inline Space UnitCube(int dimension) {
  v1::SessionSpec spec;
  for (int j = 0; j < dimension; ++j) {
    *spec.add_parameters() = Json(R"({"name": "x$0", "continuous": {"min": 0, "max": 1}})", j);
  }
  return Ok(Space::Create(spec));
}

using Function = std::function<double(const RowVector&)>;

inline double Waves(const RowVector& x) { return std::sin(5 * x[0]) + x[0] * std::cos(3 * x[1]); }

inline Data Sample(const Function& function, Index rows, int dimension, double noise, int seed = 0) {
  Data data{Sobol(rows, dimension, seed), noise * Rng(seed).Normal(rows, 1)};
  for (Index i = 0; i < rows; ++i) data.y(i, 0) += function(data.x.row(i));
  return data;
}

// A session's store and cache.
struct Memory {
  Checkpoints stored;
  std::unique_ptr<ModelCache> cache = std::make_unique<ModelCache>();

  std::shared_ptr<const Posterior> Fit(const Data& data, const std::string& surrogate = "{}", bool write = true,
                                       const Work& work = {}) {
    const Space space = UnitCube(data.x.cols());
    v1::Surrogate options = Json(surrogate);
    Violations violations;
    ResolveSurrogate(options, space, "surrogate", violations);
    Fitter fitter(stored, *cache, 0, work);
    auto posterior = fitter.Fit("model", options, space, std::make_shared<Data>(data));
    for (const auto& [name, checkpoint] : write ? fitter.changed() : Checkpoints()) stored[name] = checkpoint;
    return posterior;
  }
};

inline double Error(const Posterior& posterior, const Function& function) {
  const Data truth = Sample(function, 256, posterior.data().x.cols(), 0, 99);
  return (posterior.Mean(truth.x, Work()) - truth.y).norm() / 16;
}

}  // namespace sonde::test
