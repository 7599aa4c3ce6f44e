// Every call, through gRPC.
#include <fmt/core.h>

#include "bench/speed/bench.h"
#include "bench/speed/lab.h"
#include "support/testing.h"

namespace sonde::bench {

void Features(int results, int points) {
  using test::Ok;
  const Bench bench;
  const Client& client = bench.client();
  const auto row = [&](const std::string& name, int runs, const std::function<void()>& work) {
    bench.Row(fmt::format("n = {}: {}", results, name), runs, work);
  };
  Problem problem(4);
  Lab::Merge(R"("goal": {"maximize": {}}, "observed": {"value": 1, "stddev": 0.1})",
             *problem.spec.mutable_responses(0));
  row("CreateSession", 3, [&] { const Lab created(client, problem); });
  Lab lab(client, problem);

  const v1::ReportResultRequest import = lab.Results(results);
  std::string trial;
  row("ReportResult, all at once", 1, [&] { trial = Ok(client.ReportResult(import)).trials(0).trial_id(); });
  row("SuggestNext, the first", 1, [&] { lab.Suggest(); });
  row("ReportResult and SuggestNext", 3, [&] { lab.Step(); });
  auto plate =
      lab.Ask<v1::SuggestNextRequest>(R"("count": 24, "replicates": 4, "fixed": {"x0": 0.5}, "shared": ["x1"])");
  auto abandon = lab.Ask<v1::AbandonTrialsRequest>();
  row("SuggestNext, 24 with fixed and shared settings", 1, [&] {
    const v1::SuggestNextResponse reply = Ok(client.SuggestNext(plate));
    for (const v1::Trial& pending : reply.trials()) abandon.add_trial_ids(pending.trial_id());
  });
  row("AbandonTrials", 1, [&] { Ok(client.AbandonTrials(abandon)); });

  auto posterior = lab.Ask<v1::GetPosteriorRequest>();
  *posterior.mutable_points() = lab.Points(points);
  row(fmt::format("GetPosterior at {} points", points), 1, [&] { Ok(client.GetPosterior(posterior)); });
  row("GetBest", 1, [&] { Ok(client.GetBest(lab.Ask<v1::GetBestRequest>())); });
  row("GetDiagnostics", 1, [&] { Ok(client.GetDiagnostics(lab.Ask<v1::GetDiagnosticsRequest>())); });
  row("GetStatistics", 1, [&] { Ok(client.GetStatistics(lab.Ask<v1::GetStatisticsRequest>())); });
  row("GetSensitivity", 1, [&] { Ok(client.GetSensitivity(lab.Ask<v1::GetSensitivityRequest>())); });
  row("Calibrate", 1, [&] { Ok(client.Calibrate(lab.Ask<v1::CalibrateRequest>())); });

  const auto amend =
      lab.Ask<v1::AmendTrialRequest>(fmt::format(R"("result": {{"trial_id": "{}"}}, "excluded": true)", trial));
  row("AmendTrial and SuggestNext", 1, [&] {
    Ok(client.AmendTrial(amend));
    lab.Suggest();
  });
  const auto history = lab.Ask<v1::GetTrialHistoryRequest>(fmt::format(R"("trial_id": "{}")", trial));
  row("GetTrialHistory", 3, [&] { Ok(client.GetTrialHistory(history)); });
  const auto list = lab.Ask<v1::ListTrialsRequest>(R"("page_size": 100000)");
  row("ListTrials, all", 3, [&] { Ok(client.ListTrials(list)); });
  row("GetSession", 3, [&] { Ok(client.GetSession(lab.Ask<v1::GetSessionRequest>())); });
  row("ListSessions", 3, [&] { Ok(client.ListSessions({})); });
  const auto update = lab.Ask<v1::UpdateSessionRequest>(R"("spec": {"budget": 1000000})");
  row("UpdateSession", 1, [&] { Ok(client.UpdateSession(update)); });

  v1::ImportSessionRequest copy;
  copy.set_session_id("copy");
  row("ExportSession", 1, [&] {
    auto request = lab.Ask<v1::ExportSessionRequest>();
    do {
      const v1::ExportSessionResponse part = Ok(client.ExportSession(request));
      copy.mutable_data()->append(part.data());
      request.set_page_token(part.next_page_token());
    } while (!request.page_token().empty());
  });
  row("ImportSession", 1, [&] { Ok(client.ImportSession(copy)); });
  row("BackupStore", 1, [&] { Ok(client.BackupStore({})); });
  const auto erase = lab.Ask<v1::DeleteSessionRequest>(R"("force": true)");
  row("DeleteSession", 1, [&] { Ok(client.DeleteSession(erase)); });
}

}  // namespace sonde::bench
