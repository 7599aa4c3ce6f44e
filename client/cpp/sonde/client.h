// A client of a sonde server. Each method is the RPC of the same name, whose contract is in the protos.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "sonde/v1/service.pb.h"

namespace grpc {
class Channel;
}

namespace sonde {

struct ClientOptions {
  std::string token;      // sent as a bearer token
  bool tls = false;       // implied by `ca_file`, and by a token for any host but loopback
  std::string ca_file;    // the certificate to trust, in place of the system's
  std::string cert_file;  // a client certificate and its key
  std::string key_file;
  std::chrono::milliseconds retry_for = std::chrono::seconds(60);  // while the server is down or overloaded
  std::chrono::milliseconds timeout = std::chrono::hours(1);       // for one attempt
};

// The stable reason of an error that a Client returned, such as "SESSION_NOT_FOUND", or empty.
std::string ErrorReason(const absl::Status& status);

// Gives every write a request id if it has none, so that a retry applies it once. Thread-safe and cheap to copy.
class Client {
 public:
  // `address` is host:port. It connects on first use.
  static absl::StatusOr<Client> Connect(const std::string& address, const ClientOptions& options = {});
  explicit Client(const std::shared_ptr<grpc::Channel>& channel, const ClientOptions& options = {});

  absl::StatusOr<v1::Session> CreateSession(const v1::CreateSessionRequest& request) const;
  absl::StatusOr<v1::Session> GetSession(const v1::GetSessionRequest& request) const;
  absl::StatusOr<v1::ListSessionsResponse> ListSessions(const v1::ListSessionsRequest& request) const;
  absl::StatusOr<v1::Session> UpdateSession(const v1::UpdateSessionRequest& request) const;
  absl::StatusOr<v1::DeleteSessionResponse> DeleteSession(const v1::DeleteSessionRequest& request) const;
  absl::StatusOr<v1::SuggestNextResponse> SuggestNext(const v1::SuggestNextRequest& request) const;
  absl::StatusOr<v1::ReportResultResponse> ReportResult(const v1::ReportResultRequest& request) const;
  absl::StatusOr<v1::Trial> AmendTrial(const v1::AmendTrialRequest& request) const;
  absl::StatusOr<v1::AbandonTrialsResponse> AbandonTrials(const v1::AbandonTrialsRequest& request) const;
  absl::StatusOr<v1::ListTrialsResponse> ListTrials(const v1::ListTrialsRequest& request) const;
  absl::StatusOr<v1::GetTrialHistoryResponse> GetTrialHistory(const v1::GetTrialHistoryRequest& request) const;
  absl::StatusOr<v1::GetPosteriorResponse> GetPosterior(const v1::GetPosteriorRequest& request) const;
  absl::StatusOr<v1::GetBestResponse> GetBest(const v1::GetBestRequest& request) const;
  absl::StatusOr<v1::GetDiagnosticsResponse> GetDiagnostics(const v1::GetDiagnosticsRequest& request) const;
  absl::StatusOr<v1::GetStatisticsResponse> GetStatistics(const v1::GetStatisticsRequest& request) const;
  absl::StatusOr<v1::GetSensitivityResponse> GetSensitivity(const v1::GetSensitivityRequest& request) const;
  absl::StatusOr<v1::CalibrateResponse> Calibrate(const v1::CalibrateRequest& request) const;
  absl::StatusOr<v1::ExportSessionResponse> ExportSession(const v1::ExportSessionRequest& request) const;
  absl::StatusOr<v1::Session> ImportSession(const v1::ImportSessionRequest& request) const;
  absl::StatusOr<v1::BackupStoreResponse> BackupStore(const v1::BackupStoreRequest& request) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace sonde
