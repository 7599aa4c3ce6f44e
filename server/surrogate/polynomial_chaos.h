// Sparse Bayesian polynomial chaos.
#pragma once

#include <memory>
#include <string>

#include "base/work.h"
#include "sonde/v1/surrogate.pb.h"
#include "space/space.h"
#include "surrogate/member.h"

namespace sonde {

// Fills in defaults, and refuses a basis that is too large to hold.
void ResolvePolynomialChaos(v1::Surrogate::PolynomialChaos& options, const Space& space, const std::string& field,
                            Violations& violations);

// Fits standardised outputs with no gaps, which share their terms. `state` holds what the last fit left there, or
// nothing, and is updated; the result depends only on the arguments. With `retune`, the degree and truncation are
// searched again.
std::shared_ptr<const Member> FitPolynomialChaos(const v1::Surrogate::PolynomialChaos& options, const Space& space,
                                                 const Data& data, bool retune, v1::Checkpoint::Member& state,
                                                 const Work& work);

}  // namespace sonde
