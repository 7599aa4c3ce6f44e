#include "session/sessions.h"

#include "analysis/analysis.h"
#include "session/campaign.h"
#include "session/catalog.h"
#include "session/edits.h"
#include "session/render.h"
#include "session/suggest.h"
#include "session/transfer.h"

namespace sonde {
namespace {

// Where exceptions end.
template <typename Body>
auto Guarded(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const Stopped&) {
    return Error(absl::StatusCode::kCancelled, "CANCELLED", "the call was cancelled, or its deadline passed");
  } catch (const std::bad_alloc&) {
    return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
                 "the server has too little memory for this call");
  } catch (const std::exception& error) {
    return Error(absl::StatusCode::kInternal, "INTERNAL", error.what());
  }
}

}  // namespace

struct Sessions::State {
  State(std::unique_ptr<Store> opened, const SessionsOptions& options)
      : store(std::move(opened)),
        cache(
            *store, [clock = options.clock] { return clock().time_since_epoch() / std::chrono::microseconds(1); },
            options.cache_bytes),
        catalog(*store, cache) {}

  // Returns use(journal).
  template <typename Use>
  std::invoke_result_t<Use, Journal&> With(const std::string& id, Use use) {
    SONDE_RETURN_IF_ERROR(CheckSessionId(id));
    return Guarded([&] { return use(*cache.Open(id)); });
  }

  // Returns use(journal, snapshot) for the current version.
  template <typename Use, typename Result = std::invoke_result_t<Use, Journal&, const Snapshot&>>
  Result Read(const std::string& id, const Call& call, Use use) {
    return With(id, [&](Journal& journal) -> Result {
      SONDE_ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> snapshot, journal.Current(call.work));
      return use(journal, *snapshot);
    });
  }

  template <typename Request, typename Response>
  Response Analyse(Response (*answer)(const Campaign&, const Request&), const Request& request, const Call& call) {
    return Read(request.session_id(), call, [&](Journal&, const Snapshot& snapshot) {
      const Ledger& ledger = snapshot.ledger;
      Fitter fitter(ledger.checkpoints(), snapshot.memo->models, ledger.definition().spec.seed(), call.work);
      return answer(CampaignOf(ledger, fitter, call.work), request);
    });
  }

  template <typename Request>
  absl::StatusOr<Receipt> Write(const Request& request, const Call& call,
                                absl::FunctionRef<absl::Status(Draft&)> edit) {
    return With(request.session_id(), [&](Journal& journal) -> absl::StatusOr<Receipt> {
      SONDE_ASSIGN_OR_RETURN(const RequestKey key, RequestKey::Of(request.request_id(), request));
      return journal.Write(key, call, [&](const Snapshot&, Draft& draft) { return edit(draft); });
    });
  }

  std::unique_ptr<Store> store;
  JournalCache cache;
  Catalog catalog;
};

absl::StatusOr<std::unique_ptr<Sessions>> Sessions::Open(const SessionsOptions& options) {
  SONDE_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::Open(options.store));
  return std::unique_ptr<Sessions>(new Sessions(std::make_unique<State>(std::move(store), options)));
}

Sessions::Sessions(std::unique_ptr<State> state) : state_(std::move(state)) {}
Sessions::~Sessions() = default;

absl::StatusOr<v1::Session> Sessions::CreateSession(const v1::CreateSessionRequest& request, const Call& call) {
  return Guarded([&] { return state_->catalog.Create(request, call); });
}

absl::StatusOr<v1::Session> Sessions::GetSession(const v1::GetSessionRequest& request, const Call& call) {
  return Guarded([&] { return state_->catalog.Get(request.session_id(), call.work); });
}

absl::StatusOr<v1::ListSessionsResponse> Sessions::ListSessions(const v1::ListSessionsRequest& request,
                                                                const Call& call) {
  return Guarded([&] { return state_->catalog.List(request, call.work); });
}

absl::StatusOr<v1::Session> Sessions::UpdateSession(const v1::UpdateSessionRequest& request, const Call& call) {
  SONDE_ASSIGN_OR_RETURN(Receipt receipt,
                         state_->Write(request, call, [&](Draft& draft) { return Update(request, draft); }));
  return std::move(*receipt.reply.mutable_session());
}

absl::StatusOr<v1::DeleteSessionResponse> Sessions::DeleteSession(const v1::DeleteSessionRequest& request,
                                                                  const Call& call) {
  SONDE_RETURN_IF_ERROR(Guarded([&] { return state_->catalog.Delete(request, call.work); }));
  return v1::DeleteSessionResponse();
}

absl::StatusOr<v1::SuggestNextResponse> Sessions::SuggestNext(const v1::SuggestNextRequest& request, const Call& call) {
  return state_->With(request.session_id(),
                      [&](Journal& journal) { return sonde::SuggestNext(journal, request, call); });
}

absl::StatusOr<v1::ReportResultResponse> Sessions::ReportResult(const v1::ReportResultRequest& request,
                                                                const Call& call) {
  SONDE_ASSIGN_OR_RETURN(Receipt receipt,
                         state_->Write(request, call, [&](Draft& draft) { return Report(request, call.work, draft); }));
  v1::ReportResultResponse response;
  *response.mutable_trials() = std::move(receipt.trials);
  *response.mutable_warnings() = receipt.reply.warnings();
  *response.mutable_skipped() = receipt.reply.skipped();
  return response;
}

absl::StatusOr<v1::Trial> Sessions::AmendTrial(const v1::AmendTrialRequest& request, const Call& call) {
  SONDE_ASSIGN_OR_RETURN(Receipt receipt,
                         state_->Write(request, call, [&](Draft& draft) { return Amend(request, draft); }));
  return receipt.trials.empty() ? v1::Trial() : std::move(receipt.trials[0]);  // an imported reply may lack it
}

absl::StatusOr<v1::AbandonTrialsResponse> Sessions::AbandonTrials(const v1::AbandonTrialsRequest& request,
                                                                  const Call& call) {
  SONDE_ASSIGN_OR_RETURN(Receipt receipt,
                         state_->Write(request, call, [&](Draft& draft) { return Abandon(request, draft); }));
  v1::AbandonTrialsResponse response;
  *response.mutable_trials() = std::move(receipt.trials);
  return response;
}

absl::StatusOr<v1::ListTrialsResponse> Sessions::ListTrials(const v1::ListTrialsRequest& request, const Call& call) {
  return state_->Read(request.session_id(), call, [&](Journal&, const Snapshot& snapshot) {
    return sonde::ListTrials(snapshot.ledger, request, call.work);
  });
}

absl::StatusOr<v1::GetTrialHistoryResponse> Sessions::GetTrialHistory(const v1::GetTrialHistoryRequest& request,
                                                                      const Call& call) {
  return state_->Read(request.session_id(), call,
                      [&](Journal& journal, const Snapshot& snapshot) -> absl::StatusOr<v1::GetTrialHistoryResponse> {
                        SONDE_ASSIGN_OR_RETURN(const TrialIndex index,
                                               FindTrial(snapshot.ledger, request.trial_id(), "trial_id"));
                        return journal.History(snapshot, index, call.work);
                      });
}

absl::StatusOr<v1::GetPosteriorResponse> Sessions::GetPosterior(const v1::GetPosteriorRequest& request,
                                                                const Call& call) {
  return state_->Analyse(sonde::GetPosterior, request, call);
}

absl::StatusOr<v1::GetBestResponse> Sessions::GetBest(const v1::GetBestRequest& request, const Call& call) {
  return state_->Analyse(sonde::GetBest, request, call);
}

absl::StatusOr<v1::GetDiagnosticsResponse> Sessions::GetDiagnostics(const v1::GetDiagnosticsRequest& request,
                                                                    const Call& call) {
  return state_->Analyse(sonde::GetDiagnostics, request, call);
}

absl::StatusOr<v1::GetStatisticsResponse> Sessions::GetStatistics(const v1::GetStatisticsRequest& request,
                                                                  const Call& call) {
  return state_->Analyse(sonde::GetStatistics, request, call);
}

absl::StatusOr<v1::GetSensitivityResponse> Sessions::GetSensitivity(const v1::GetSensitivityRequest& request,
                                                                    const Call& call) {
  return state_->Analyse(sonde::GetSensitivity, request, call);
}

absl::StatusOr<v1::CalibrateResponse> Sessions::Calibrate(const v1::CalibrateRequest& request, const Call& call) {
  return state_->Analyse(sonde::Calibrate, request, call);
}

absl::StatusOr<v1::ExportSessionResponse> Sessions::ExportSession(const v1::ExportSessionRequest& request,
                                                                  const Call& /*call*/) {
  return Guarded([&] { return Export(*state_->store, request); });
}

absl::StatusOr<v1::Session> Sessions::ImportSession(const v1::ImportSessionRequest& request, const Call& call) {
  return Guarded([&] { return Import(state_->catalog, state_->cache, request, call); });
}

absl::StatusOr<v1::BackupStoreResponse> Sessions::BackupStore(const v1::BackupStoreRequest& /*request*/,
                                                              const Call& /*call*/) {
  return Guarded([&]() -> absl::StatusOr<v1::BackupStoreResponse> {
    v1::BackupStoreResponse response;
    *response.mutable_create_time() = TimestampOf(state_->cache.Now());
    SONDE_ASSIGN_OR_RETURN(const std::filesystem::path path, state_->store->Backup());
    response.set_path(path);
    response.set_size_bytes(std::filesystem::file_size(path));
    return response;
  });
}

absl::Status Sessions::Ping() { return state_->store->Ping(); }

Sessions::Usage Sessions::usage() const { return state_->cache.usage(); }

}  // namespace sonde
