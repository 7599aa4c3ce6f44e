// What the numerical layers see of a session.
#pragma once

#include "analysis/campaign.h"
#include "session/ledger.h"

namespace sonde {

// One pass over the trials. The arguments must outlive the result.
Campaign CampaignOf(const Ledger& ledger, Fitter& fitter, const Work& work);

}  // namespace sonde
