// Any sequence of requests gets replies without NaN, or errors that have a reason and are the caller's fault.
#include "base/errors.h"
#include "fuzz/edits.h"
#include "session/sessions.h"
#include "support/specs.h"

namespace sonde::fuzz {
namespace {

using test::Json;

class Caller {
 public:
  Caller(Sessions& sessions, Editor& editor) : sessions_(sessions), editor_(editor), space_(editor.Below(1 << 16)) {}

  bool Create() {
    v1::CreateSessionRequest request;
    v1::SessionSpec& spec = *request.mutable_spec() = space_.spec;
    const char* aim = editor_.OneOf({"", R"("goal": {"maximize": {}})", R"("goal": {"threshold": 1})",
                                     R"("observed": {"value": 1, "stddev": 0.5})"});
    spec.mutable_responses(0)->MergeFrom(v1::Response(Json("{$0}", aim)));
    *spec.mutable_strategy() = Json(R"({"opening": {"size": 2}})");
    editor_.Edit(*spec.mutable_strategy(), 3);
    return Send(&Sessions::CreateSession, request).ok();
  }

  void CallOnce() {
    switch (editor_.Below(16)) {
      case 0:
      case 1:
      case 2:
        return Suggest();
      case 3:
      case 4:
      case 5:
        return Report();
      case 6:
        return Try(&Sessions::AmendTrial, Json(R"({"result": {"trial_id": "$0", "values": {"y": 2}}})", AnyTrial()));
      case 7:
        return Try(&Sessions::AbandonTrials, Json(R"({"trial_ids": ["$0"]})", AnyTrial()));
      case 8:
        return Update();
      case 9:
        return Predict();
      case 10:
        Try(&Sessions::ListTrials, {});
        return Try(&Sessions::GetTrialHistory, Json(R"({"trial_id": "$0"})", AnyTrial()));
      case 11:
        Try(&Sessions::GetBest, {});
        return Try(&Sessions::GetDiagnostics, {});
      case 12:
        return Try(&Sessions::GetStatistics, {});
      case 13:
        return Try(&Sessions::GetSensitivity, {});
      case 14:
        return Try(&Sessions::Calibrate, Json(R"({"sample_count": 100})"));
      default:
        return Copy();
    }
  }

 private:
  template <typename Request, typename Reply>
  using Method = absl::StatusOr<Reply> (Sessions::*)(const Request&, const Call&);

  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Send(Method<Request, Reply> method, std::type_identity_t<Request> request) {
    if (request.session_id().empty()) request.set_session_id("s");
    if (editor_.Below(2) == 1) editor_.Edit(request, 3);
    request = OverTheWire(request);
    absl::StatusOr<Reply> reply = (sessions_.*method)(request, Call());
    if (reply.ok()) {
      const std::string text = std::is_same_v<Reply, v1::ExportSessionResponse> ? "" : reply->DebugString();
      for (const char* bad : {": nan\n", ": inf\n", ": -inf\n"}) {
        Require(text.find(bad) == std::string::npos, text, request);
      }
    } else {
      const absl::Status& status = reply.status();
      Require(!absl::IsInternal(status) && !absl::IsUnknown(status) && !absl::IsDataLoss(status) &&
                  !ReasonOf(status).empty(),
              status.ToString(), request);
    }
    return reply;
  }

  template <typename Request, typename Reply>
  void Try(Method<Request, Reply> method, const std::type_identity_t<Request>& request) {
    Send(method, request).IgnoreError();
  }

  std::string AnyTrial() { return trials_.empty() ? "1" : trials_[editor_.Below(trials_.size())].trial_id(); }

  void Suggest() {
    const auto reply = Send(&Sessions::SuggestNext, Json(R"({"count": $0})", 1 + editor_.Below(4)));
    if (reply.ok()) trials_.insert(trials_.end(), reply->trials().begin(), reply->trials().end());
  }

  void Report() {
    v1::ReportResultRequest request;
    for (; reported_ < trials_.size(); ++reported_) request.add_results()->set_trial_id(trials_[reported_].trial_id());
    if (!trials_.empty() && request.results().empty()) *request.add_results()->mutable_point() = trials_.back().point();
    for (v1::Result& result : *request.mutable_results()) (*result.mutable_values())["y"] = editor_.Number();
    Try(&Sessions::ReportResult, request);
  }

  void Update() {
    v1::UpdateSessionRequest request;
    *request.mutable_spec() = space_.spec;
    editor_.Edit(*request.mutable_spec(), 2);
    Try(&Sessions::UpdateSession, request);
  }

  void Predict() {
    v1::GetPosteriorRequest request;
    for (const v1::Parameter& parameter : space_.spec.parameters()) {
      v1::Column& column = *request.mutable_points()->add_columns();
      column.set_name(parameter.name());
      if (parameter.has_categorical()) {
        column.add_labels("label 0");
      } else {
        column.add_numbers(editor_.Number());
      }
    }
    Try(&Sessions::GetPosterior, request);
  }

  // Imports the session's own file, perhaps with a byte changed.
  void Copy() {
    const auto file = Send(&Sessions::ExportSession, {});
    if (!file.ok() || file->data().empty()) return;
    v1::ImportSessionRequest request = Json(R"({"session_id": "z"})");
    std::string& data = *request.mutable_data() = file->data();
    if (editor_.Below(2) == 1) data[editor_.Below(data.size())] = static_cast<char>(editor_.Below(128));
    Try(&Sessions::ImportSession, request);
    Try(&Sessions::SuggestNext, Json(R"({"session_id": "z"})"));
  }

  Sessions& sessions_;
  Editor& editor_;
  test::RandomSpace space_;
  std::vector<v1::Trial> trials_;
  std::size_t reported_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::unique_ptr<Sessions> sessions = test::Ok(Sessions::Open({.store = ":memory:"}));
  Editor editor(data, size);
  Caller caller(*sessions, editor);
  if (!caller.Create()) return 0;
  for (int calls = 0; calls < 10 && !editor.spent(); ++calls) caller.CallOnce();
  return 0;
}

}  // namespace sonde::fuzz
