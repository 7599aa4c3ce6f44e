// One session at one version, as the numerical layers see it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "sonde/v1/session.pb.h"
#include "space/outputs.h"
#include "space/space.h"
#include "surrogate/fitter.h"

namespace sonde {

// A snapshot that lasts for one request.
struct Campaign {
  const v1::SessionSpec& spec;   // with its seed, and without its pool
  const v1::Strategy& strategy;  // resolved
  const Space& space;
  const Outputs& outputs;
  std::uint64_t version = 0;

  // Trials that have a value and are not excluded, in the order in which they first got one, so that a new result
  // is a new last row.
  std::shared_ptr<const Data> data;
  Matrix settings;                             // of those rows
  Matrix predicted;                            // like data->y: the mean when the trial was suggested, or kAbsent
  std::vector<Index> steps;                    // for each row, the `step` at which it was suggested, or -1
  std::function<std::string(Index)> trial_id;  // of a row

  Matrix pending;     // settings of pending trials, also of those that are already rows
  Matrix infeasible;  // settings that cannot be run
  Matrix blank;       // settings of trials that are excluded, or whose every response is missing

  Index step = 0;            // how many earlier calls had suggestions from the strategy's scores
  Index opening_issued = 0;  // how many opening points have been suggested, whatever became of them

  Fitter& fitter;
  const Work& work;

  // The strategy's surrogate on `data`.
  std::shared_ptr<const Posterior> Fit() const {
    return fitter.Fit("surrogate", strategy.custom().surrogate(), space, data);
  }
  // The same `purpose` gives the same stream until the next write.
  Rng Stream(std::string_view purpose) const { return Rng(spec.seed(), version, purpose); }
};

}  // namespace sonde
