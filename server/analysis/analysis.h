// The questions that a campaign can answer. Each is FAILED_PRECONDITION while there is no result, and throws Stopped.
#pragma once

#include "analysis/campaign.h"
#include "sonde/v1/analysis.pb.h"

namespace sonde {

absl::StatusOr<v1::GetPosteriorResponse> GetPosterior(const Campaign&, const v1::GetPosteriorRequest&);
absl::StatusOr<v1::GetBestResponse> GetBest(const Campaign&, const v1::GetBestRequest&);
absl::StatusOr<v1::GetDiagnosticsResponse> GetDiagnostics(const Campaign&, const v1::GetDiagnosticsRequest&);
absl::StatusOr<v1::GetStatisticsResponse> GetStatistics(const Campaign&, const v1::GetStatisticsRequest&);
absl::StatusOr<v1::GetSensitivityResponse> GetSensitivity(const Campaign&, const v1::GetSensitivityRequest&);
absl::StatusOr<v1::CalibrateResponse> Calibrate(const Campaign&, const v1::CalibrateRequest&);

// About `count` settings from the posterior of the parameters given the observations, drawn quickly enough for each
// step of a campaign. They are not snapped to steps.
Matrix DrawCalibrated(const Campaign& campaign, const Posterior& posterior, Index count, Rng& rng);

}  // namespace sonde
