// SuggestNext: the budget, resumed trials and leases around the strategy's choice.
#pragma once

#include "session/journal.h"

namespace sonde {

// Chooses from a snapshot, holding up no other write, and stores the choice if what was written meanwhile allows it.
absl::StatusOr<v1::SuggestNextResponse> SuggestNext(Journal& journal, const v1::SuggestNextRequest& request,
                                                    const Call& call);

}  // namespace sonde
