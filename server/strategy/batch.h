// Chooses a batch by the strategy's scores.
#pragma once

#include <vector>

#include "strategy/score.h"
#include "strategy/strategy.h"
#include "strategy/untried.h"

namespace sonde {

// Picks `count` settings, or all that are left, one after another. Each pick counts as pending for the next. The
// explanations lack their predictions. `trials` is the size of the whole call, with its replicates and controls.
std::vector<Suggestion> ChooseBatch(const Step& step, const Untried& untried, Index count, Index trials);

}  // namespace sonde
