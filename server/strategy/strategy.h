// Where to measure next.
#pragma once

#include <string>
#include <vector>

#include "analysis/campaign.h"
#include "sonde/v1/trial.pb.h"

namespace sonde {

// Expands the spec's strategy into `custom` and `opening` with every part and default filled in. A combination that
// has no meaning is refused, with the reason and what to do; a doubtful one adds to `warnings`. A resolved strategy
// resolves to itself.
absl::StatusOr<v1::Strategy> ResolveStrategy(const v1::SessionSpec& spec, const Space& space, const Outputs& outputs,
                                             std::vector<std::string>& warnings);

struct Suggestion {
  RowVector setting;
  v1::Explanation explanation;
};

// Chooses `count` runnable settings in their run order, or fewer if the space has no more that are untried.
// `count` is what the budget and resumed trials leave of the request, which supplies `fixed`, `shared`, `replicates`
// and `controls`. Throws Stopped.
absl::StatusOr<std::vector<Suggestion>> Suggest(const Campaign& campaign, const v1::SuggestNextRequest& request,
                                                Index count);

}  // namespace sonde
