#include "analysis/analysis.h"

namespace sonde {

absl::StatusOr<v1::GetBestResponse> GetBest(const Campaign&, const v1::GetBestRequest&) {
  return absl::UnimplementedError("not built yet");
}
absl::StatusOr<v1::GetDiagnosticsResponse> GetDiagnostics(const Campaign&, const v1::GetDiagnosticsRequest&) {
  return absl::UnimplementedError("not built yet");
}
absl::StatusOr<v1::GetStatisticsResponse> GetStatistics(const Campaign&, const v1::GetStatisticsRequest&) {
  return absl::UnimplementedError("not built yet");
}
absl::StatusOr<v1::GetSensitivityResponse> GetSensitivity(const Campaign&, const v1::GetSensitivityRequest&) {
  return absl::UnimplementedError("not built yet");
}
absl::StatusOr<v1::CalibrateResponse> Calibrate(const Campaign&, const v1::CalibrateRequest&) {
  return absl::UnimplementedError("not built yet");
}
Matrix DrawCalibrated(const Campaign& campaign, const Posterior&, Index count, Rng& rng) {
  return campaign.space.Draw(rng.Uniform(count, campaign.space.dimension()), rng);
}

}  // namespace sonde
