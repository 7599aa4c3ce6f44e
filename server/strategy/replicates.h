// Which measured settings to run again.
#pragma once

#include "analysis/campaign.h"
#include "strategy/call.h"

namespace sonde {

// Distinct measured settings that are still runnable and agree with the call, most worth repeating first: the best if
// a response is optimised, else the least certain.
Matrix WorthRepeating(const Campaign& campaign, const Posterior& posterior, const CallOptions& call);

}  // namespace sonde
