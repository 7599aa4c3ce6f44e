// Which responses a question is about, and whether they are within their limits.
#pragma once

#include <string>

#include "analysis/campaign.h"

namespace sonde {

// The outputs that `names` stand for. No names means all that have a result. FAILED_PRECONDITION if there is no result
// at all, or none for a name.
absl::StatusOr<Indices> MeasuredOutputs(const Campaign& campaign,
                                        const google::protobuf::RepeatedPtrField<std::string>& names = {});

// The outputs that have limits. Empty while one of them was measured at too few settings: its spread is a guess,
// and so would any probability be.
Indices LimitedOutputs(const Outputs& outputs, const Posterior& posterior, Index least_settings = 3);

// At each point, the logarithm of the probability that all of `limited`, the prediction's columns, are within their
// limits. It stays finite far from them, so that points can still be ranked.
Vector LogInSpec(const Outputs& outputs, const Indices& limited, const Prediction& prediction);

// The nearest finite number, or 0 for NaN. Extrapolation and values near the largest double can overflow.
double Finite(double value);

}  // namespace sonde
