// Sessions on a scratch store, with a clock that tests move, and requests in JSON.
#pragma once

#include <google/protobuf/util/message_differencer.h>

#include "base/errors.h"
#include "session/sessions.h"
#include "support/testing.h"

namespace sonde::test {

using absl::StatusCode;

MATCHER_P(SameAs, expected, "") {
  *result_listener << arg.ShortDebugString() << " against " << expected.ShortDebugString();
  return google::protobuf::util::MessageDifferencer::Equals(arg, expected);
}

MATCHER_P2(Refused, reason, text, "") {
  *result_listener << arg.status();
  return ReasonOf(arg.status()) == reason && std::string(arg.status().message()).find(text) != std::string::npos;
}

inline constexpr char kLine[] = R"("parameters": [{"name": "x", "continuous": {"min": 0, "max": 1}}])";
inline constexpr char kOneResponse[] = R"("responses": [{"name": "y"}])";

inline double XOf(const v1::Trial& trial) { return trial.point().fields().at("x").number_value(); }

// Requests are for the session "s" unless they name another. `fields` are a JSON object's, without its braces.
class Lab : public testing::Test {
 protected:
  template <typename Request>
  static Request For(const std::string& fields) {
    Request request = Json("{$0}", fields);
    if (request.session_id().empty()) request.set_session_id("s");
    return request;
  }

  std::unique_ptr<Sessions> OpenAnother(const std::string& name = "sonde.db", std::size_t cache_bytes = 1 << 30) {
    return Ok(Sessions::Open({folder / name, cache_bytes, [this] { return now; }}));
  }
  void Restart() { sessions = OpenAnother(); }

  absl::StatusOr<v1::Session> TryCreate(const std::string& spec, const std::string& fields = "") {
    auto request = For<v1::CreateSessionRequest>(fields);
    *request.mutable_spec() = Json("{$0}", spec);
    return sessions->CreateSession(request, call);
  }
  v1::Session Create(const std::string& more = "", const std::string& responses = kOneResponse,
                     const std::string& parameters = kLine) {
    return Ok(TryCreate(parameters + "," + responses + R"(, "seed": 0)" + (more.empty() ? "" : "," + more)));
  }
  v1::Session Get() { return Ok(sessions->GetSession(For<v1::GetSessionRequest>(""), call)); }
  absl::StatusOr<v1::Session> Update(const std::string& fields) {
    return sessions->UpdateSession(For<v1::UpdateSessionRequest>(fields), call);
  }
  absl::StatusOr<v1::DeleteSessionResponse> Delete(const std::string& fields = "") {
    return sessions->DeleteSession(For<v1::DeleteSessionRequest>(fields), call);
  }

  absl::StatusOr<v1::SuggestNextResponse> TrySuggest(const std::string& fields) {
    return sessions->SuggestNext(For<v1::SuggestNextRequest>(fields), call);
  }
  v1::SuggestNextResponse Suggest(const std::string& fields = "") { return Ok(TrySuggest(fields)); }
  std::string NewTrial(const std::string& fields = "") { return Suggest(fields).trials().at(0).trial_id(); }

  absl::StatusOr<v1::ReportResultResponse> Report(const std::string& results, const std::string& request_id = "") {
    return sessions->ReportResult(
        For<v1::ReportResultRequest>(absl::Substitute(R"("results": [$0], "request_id": "$1")", results, request_id)),
        call);
  }
  static std::string Of(const std::string& trial_id, const std::string& fields) {
    return absl::Substitute(R"({"trial_id": "$0", $1})", trial_id, fields);
  }
  v1::Trial Answer(const std::string& trial_id, const std::string& fields) {
    return Ok(Report(Of(trial_id, fields))).trials(0);
  }
  // Suggests and measures, one trial at a time, and returns the settings.
  std::vector<double> Run(int steps) {
    std::vector<double> settings;
    for (int i = 0; i < steps; ++i) {
      const v1::Trial trial = Suggest().trials().at(0);
      settings.push_back(XOf(trial));
      Answer(trial.trial_id(), absl::Substitute(R"("values": {"y": $0})", std::sin(9 * XOf(trial))));
    }
    return settings;
  }

  absl::StatusOr<v1::Trial> Amend(const std::string& result, const std::string& more = R"("reason": "")") {
    return sessions->AmendTrial(For<v1::AmendTrialRequest>(R"("result": )" + result + "," + more), call);
  }
  absl::StatusOr<v1::AbandonTrialsResponse> Abandon(const std::string& trial_id) {
    return sessions->AbandonTrials(For<v1::AbandonTrialsRequest>(R"("trial_ids": [")" + trial_id + "\"]"), call);
  }
  v1::ListTrialsResponse List(const std::string& fields = "") {
    return Ok(sessions->ListTrials(For<v1::ListTrialsRequest>(fields), call));
  }
  v1::GetTrialHistoryResponse History(const std::string& trial_id) {
    return Ok(sessions->GetTrialHistory(For<v1::GetTrialHistoryRequest>(R"("trial_id": ")" + trial_id + "\""), call));
  }
  absl::StatusOr<v1::GetPosteriorResponse> Predict() {
    return sessions->GetPosterior(
        For<v1::GetPosteriorRequest>(R"("points": {"columns": [{"name": "x", "numbers": [0.1, 0.5, 0.9]}]})"), call);
  }

  TempDir folder;
  std::chrono::system_clock::time_point now{std::chrono::hours(500'000)};
  std::unique_ptr<Sessions> sessions = OpenAnother();
  Call call{.author = "robot"};
};

}  // namespace sonde::test
