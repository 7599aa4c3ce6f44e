// The writes that need no model. Each fills in a draft, or refuses the whole request.
#pragma once

#include "session/draft.h"

namespace sonde {

absl::Status Report(const v1::ReportResultRequest& request, const Work& work, Draft& draft);
absl::Status Amend(const v1::AmendTrialRequest& request, Draft& draft);
absl::Status Abandon(const v1::AbandonTrialsRequest& request, Draft& draft);
absl::Status Update(const v1::UpdateSessionRequest& request, Draft& draft);
// Ends the leases that have run out.
void Expire(Draft& draft);

// Refuse a setting, or a ledger with one, that has no meaning in `space`, as 0 has none on a log scale.
absl::Status CheckSetting(const Space& space, SettingView setting, const std::string& field);
absl::Status CheckSettings(const Ledger& ledger, const Space& space);
absl::StatusOr<TrialIndex> FindTrial(const Ledger& ledger, const std::string& trial_id, const std::string& field);

}  // namespace sonde
