// What one SuggestNext asks for, beyond a number of trials.
#pragma once

#include "absl/status/statusor.h"
#include "sonde/v1/trial.pb.h"
#include "space/space.h"

namespace sonde {

struct CallOptions {
  RowVector fixed;  // kAbsent where the parameter is free
  Indices shared;   // columns, none of them fixed
  Matrix controls;  // kAbsent where they take the batch's fixed or shared value
  Index replicates = 0;
  Index fresh = 0;  // how many new settings

  // Checks the request. If `count` is less than it asks for, controls and then replicates keep their places, as long as
  // one is left for a new setting.
  static absl::StatusOr<CallOptions> Read(const v1::SuggestNextRequest& request, const Space& space, Index count);

  // `fixed`, with the shared parameters as in `setting`.
  RowVector CommonWith(const RowVector& setting) const;
};

}  // namespace sonde
