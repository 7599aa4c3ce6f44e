// Turns results into posteriors, reproducibly and without repeating work.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "sonde/v1/surrogate.pb.h"
#include "space/space.h"
#include "surrogate/posterior.h"

namespace sonde {

// A session's stored checkpoints, by model name.
using Checkpoints = std::map<std::string, v1::Checkpoint>;

// Fills in a surrogate's defaults, and adds what is wrong with it to `violations`, under `field`.
void ResolveSurrogate(v1::Surrogate& options, const Space& space, const std::string& field, Violations& violations);

// A session's fitted models. It only saves time: dropping it changes no result. Thread-safe.
class ModelCache {
 public:
  ModelCache();
  ~ModelCache();
  std::size_t bytes() const;

 private:
  friend class Fitter;
  struct State;
  std::unique_ptr<State> state_;
};

// Fits the models of one request. Each posterior is fixed, bit for bit, by the options, the space, the data, the
// stored checkpoint and the seed. Thread-safe for different names. Its arguments must outlive it.
class Fitter {
 public:
  Fitter(const Checkpoints& stored, ModelCache& cache, std::uint64_t seed, const Work& work);
  ~Fitter();

  // `name` tells a session's models apart: the surrogate, or a committee member. `options` are
  // resolved. Rows that extend those at the checkpoint cost O(n²) each; if an earlier row, the options or the
  // encoding changed, the model is tuned afresh. Never fails, but throws Stopped.
  std::shared_ptr<const Posterior> Fit(const std::string& name, const v1::Surrogate& options, const Space& space,
                                       std::shared_ptr<const Data> data);

  // The checkpoints that differ from the stored ones. SuggestNext stores them with its trials; reads drop them.
  Checkpoints changed() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde
