// The settings to choose a batch from.
#pragma once

#include <vector>

#include "strategy/score.h"
#include "strategy/untried.h"

namespace sonde {

// How many candidates a source draws unless it is told.
Index DefaultCandidateCount(const v1::Candidates& options);

// Distinct, runnable, untried settings: at least `batch`, unless no more are left. `scores` are those that carry
// weight, and may have been started on other candidates afterwards.
Matrix Candidates(const Step& step, const Untried& untried, const std::vector<Score*>& scores, Index batch);

}  // namespace sonde
