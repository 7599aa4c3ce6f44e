// From the log's numbers to the names that clients see.
#pragma once

#include "session/ledger.h"

namespace sonde {

// A trial with the outcome that it got at `version`.
void Render(const Ledger& ledger, TrialIndex index, const stored::Outcome& outcome, std::int64_t version,
            v1::Trial& trial);

// The session, as of the ledger's last record.
v1::Session Describe(const std::string& id, const Ledger& ledger);
// Brings a description up to a later version with the same definition.
void Render(const stored::Progress& progress, std::int64_t version, v1::Session& session);

absl::StatusOr<v1::ListTrialsResponse> ListTrials(const Ledger& ledger, const v1::ListTrialsRequest& request,
                                                  const Work& work);

}  // namespace sonde
