// The service without its transport: one method for each RPC, whose contracts are in the protos.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/work.h"
#include "sonde/v1/service.pb.h"

namespace sonde {

// Who is calling, and for how long.
struct Call {
  Work work;
  std::string author;  // kept in the history
};

struct SessionsOptions {
  std::string store;                     // a SQLite file, or a postgresql:// URL
  std::size_t cache_bytes = 1ULL << 30;  // idle sessions are dropped from memory past this
  std::function<std::chrono::system_clock::time_point()> clock = std::chrono::system_clock::now;
};

// Thread-safe, and safe beside other processes on the same store. No method throws: stopped work is CANCELLED.
class Sessions {
 public:
  // Refuses a store that is newer, corrupt or not ours, and leaves it untouched.
  static absl::StatusOr<std::unique_ptr<Sessions>> Open(const SessionsOptions& options);
  ~Sessions();

  absl::StatusOr<v1::Session> CreateSession(const v1::CreateSessionRequest& request, const Call& call);
  absl::StatusOr<v1::Session> GetSession(const v1::GetSessionRequest& request, const Call& call);
  absl::StatusOr<v1::ListSessionsResponse> ListSessions(const v1::ListSessionsRequest& request, const Call& call);
  absl::StatusOr<v1::Session> UpdateSession(const v1::UpdateSessionRequest& request, const Call& call);
  absl::StatusOr<v1::DeleteSessionResponse> DeleteSession(const v1::DeleteSessionRequest& request, const Call& call);
  absl::StatusOr<v1::SuggestNextResponse> SuggestNext(const v1::SuggestNextRequest& request, const Call& call);
  absl::StatusOr<v1::ReportResultResponse> ReportResult(const v1::ReportResultRequest& request, const Call& call);
  absl::StatusOr<v1::Trial> AmendTrial(const v1::AmendTrialRequest& request, const Call& call);
  absl::StatusOr<v1::AbandonTrialsResponse> AbandonTrials(const v1::AbandonTrialsRequest& request, const Call& call);
  absl::StatusOr<v1::ListTrialsResponse> ListTrials(const v1::ListTrialsRequest& request, const Call& call);
  absl::StatusOr<v1::GetTrialHistoryResponse> GetTrialHistory(const v1::GetTrialHistoryRequest& request,
                                                              const Call& call);
  absl::StatusOr<v1::GetPosteriorResponse> GetPosterior(const v1::GetPosteriorRequest& request, const Call& call);
  absl::StatusOr<v1::GetBestResponse> GetBest(const v1::GetBestRequest& request, const Call& call);
  absl::StatusOr<v1::GetDiagnosticsResponse> GetDiagnostics(const v1::GetDiagnosticsRequest& request, const Call& call);
  absl::StatusOr<v1::GetStatisticsResponse> GetStatistics(const v1::GetStatisticsRequest& request, const Call& call);
  absl::StatusOr<v1::GetSensitivityResponse> GetSensitivity(const v1::GetSensitivityRequest& request, const Call& call);
  absl::StatusOr<v1::CalibrateResponse> Calibrate(const v1::CalibrateRequest& request, const Call& call);
  absl::StatusOr<v1::ExportSessionResponse> ExportSession(const v1::ExportSessionRequest& request, const Call& call);
  absl::StatusOr<v1::Session> ImportSession(const v1::ImportSessionRequest& request, const Call& call);
  absl::StatusOr<v1::BackupStoreResponse> BackupStore(const v1::BackupStoreRequest& request, const Call& call);

  // OK if the store answers.
  absl::Status Ping();

  struct Usage {
    std::size_t cached_sessions = 0;
    std::size_t cached_bytes = 0;
  };
  Usage usage() const;

 private:
  struct State;
  explicit Sessions(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace sonde
