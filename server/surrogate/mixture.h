// The moments of a block's weighted members, on the standardised scale.
#pragma once

#include "surrogate/posterior.h"

namespace sonde {

// Adds up the members' predictions, one for each part. The variance includes their disagreement.
Prediction MixPredictions(const Block& block, const std::vector<Prediction>& parts);

// The heaviest members stand for all in variances and covariances, which cost far more than means. Returns these
// leaders' weights, scaled to add to 1.
std::vector<double> LeaderShares(const Block& block);

// One part's projection: whole for a leader, and only the mean otherwise.
Member::Projection ProjectPart(const Block& block, Index part, const Matrix& x);
Prediction MixProjections(const Block& block, const std::vector<Member::Projection>& parts);

// Columns whose outer product is the covariance that the members' disagreement adds, averaged over `columns`.
Matrix Disagreement(const Block& block, const std::vector<Member::Projection>& parts, const Indices& columns);

}  // namespace sonde
