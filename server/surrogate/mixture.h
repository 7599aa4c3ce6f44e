// The moments of a block's weighted members, on the standardised scale.
#pragma once

#include "surrogate/posterior.h"

namespace sonde {

// Adds up the members' predictions, one for each part. The variance includes their disagreement.
Prediction MixPredictions(const Block& block, const std::vector<Prediction>& parts);

// A projection's mean and variance for each output.
Prediction PredictionOf(const Member& member, const Member::Projection& projection);

// Columns whose outer product is the covariance that the members' disagreement adds, averaged over `columns`.
Matrix Disagreement(const Block& block, const std::vector<Member::Projection>& parts, const Indices& columns);

}  // namespace sonde
