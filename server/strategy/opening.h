// Fills the space while there are too few results for a model.
#pragma once

#include "analysis/feasibility.h"
#include "strategy/untried.h"

namespace sonde {

// The next `count` settings of the opening design, or all that are left. The design has no end, so a batch of any
// size fills the space.
Matrix OpeningSettings(const Campaign& campaign, const Untried& untried, const Feasibility& feasibility, Index count);

}  // namespace sonde
