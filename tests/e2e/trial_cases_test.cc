// What happens to trials in a real laboratory, through the real server.
#include <bit>
#include <cmath>
#include <future>
#include <set>

#include "harness/http.h"
#include "harness/loads.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

class TrialCases : public testing::Test {
 protected:
  static v1::CreateSessionRequest Creation(const std::string& id, const std::string& more = R"("seed": 3)") {
    return Json(R"({"session_id": "$0", "spec": {"responses": [{"name": "y"}], $1,
                    "parameters": [{"name": "x0", "continuous": {"min": 0, "max": 1}}]}})",
                id, more);
  }

  static double X(const v1::Trial& trial) { return trial.point().fields().at("x0").number_value(); }

  absl::StatusOr<v1::ReportResultResponse> Report(const std::string& id, const std::string& results) const {
    return client.ReportResult(Json(R"({"session_id": "$0", "results": [$1]})", id, results));
  }

  v1::GetPosteriorResponse::Prediction Predict(const std::string& id, const std::string& points) const {
    return Ok(client.GetPosterior(Json(
                  R"({"session_id": "$0", "points": {"columns": [{"name": "x0", "numbers": [$1]}]}})", id, points)))
        .responses(0);
  }

  v1::Session::Counts Counts(const std::string& id) const {
    return Ok(client.GetSession(Json(R"({"session_id": "$0"})", id))).counts();
  }

  // Runs a campaign, and returns each suggestion with its prediction, bit for bit.
  static std::vector<std::string> Steps(
      const Client& through, const std::string& id, int steps, const std::function<void(int)>& between = [](int) {}) {
    std::vector<std::string> suggestions;
    for (int step = 0; step < steps; ++step) {
      const v1::Trial trial = Ok(through.SuggestNext(Suggest(id))).trials().at(0);
      suggestions.push_back(absl::Substitute("$0 $1", testing::PrintToString(std::bit_cast<std::uint64_t>(X(trial))),
                                             trial.explanation().ShortDebugString()));
      between(2 * step);
      Ok(through.ReportResult(Measure(id, trial)));
      between(2 * step + 1);
    }
    return suggestions;
  }

  // What `count` threads return from calling `task` at once.
  template <typename Task>
  static auto AtOnce(int count, const Task& task) {
    std::vector<std::future<std::invoke_result_t<Task>>> futures(count);
    for (auto& future : futures) future = std::async(std::launch::async, task);
    std::vector<std::invoke_result_t<Task>> results(count);
    for (int i = 0; i < count; ++i) results[i] = futures[i].get();
    return results;
  }

  ServerProcess server{{"--threads=3"}};
  const Client& client = server.client();
};

TEST_F(TrialCases, NanIsRefusedWithAPointerToFailure) {
  Ok(client.CreateSession(Creation("s")));
  const std::string id = Ok(client.SuggestNext(Suggest("s"))).trials(0).trial_id();
  const absl::Status status = Report("s", R"({"trial_id": ")" + id + R"(", "values": {"y": "NaN"}})").status();
  EXPECT_THAT(status, IsError(absl::StatusCode::kInvalidArgument, "results[0].values.y: is nan"));
  EXPECT_THAT(status.ToString(), testing::HasSubstr("`failure`"));
  EXPECT_EQ(Counts("s").pending(), 1);
}

TEST_F(TrialCases, AnAmendedTypoLeavesNoTraceInTheModel) {
  std::string id;
  for (const auto& [session, value] : {std::pair{"clean", 9.5}, {"typo", 950.0}}) {
    Ok(client.CreateSession(Creation(session)));
    id = Ok(Report(session, absl::Substitute(R"({"point": {"x0": 0.45}, "values": {"y": $0}})", value)))
             .trials(0)
             .trial_id();
    for (int i = 0; i < 10; ++i) {
      Ok(Report(session,
                absl::Substitute(R"({"point": {"x0": $0}, "values": {"y": $1}})", i / 9.0, 8.5 + std::sin(i / 3.0))));
    }
    Ok(client.SuggestNext(Suggest(session)));  // stores a model that was tuned on the typo
  }
  Ok(client.AmendTrial(Json(R"({"session_id": "typo", "result": {"trial_id": "$0", "values": {"y": 9.5}}})", id)));
  const auto clean = Predict("clean", "0.05, 0.45, 0.8");
  const auto amended = Predict("typo", "0.05, 0.45, 0.8");
  EXPECT_THAT(amended.mean(), testing::Pointwise(testing::DoubleNear(1e-6), clean.mean()));
  EXPECT_THAT(amended.stddev(), testing::Pointwise(testing::DoubleNear(1e-6), clean.stddev()));

  const auto history = Ok(client.GetTrialHistory(Json(R"({"session_id": "typo", "trial_id": "$0"})", id)));
  ASSERT_EQ(history.revisions_size(), 2);
  EXPECT_EQ(history.revisions(0).trial().values().at("y"), 950);
  EXPECT_EQ(history.revisions(1).trial().values().at("y"), 9.5);
}

TEST_F(TrialCases, TheSettingReallyUsedIsFittedAndBothAreKept) {
  Ok(client.CreateSession(Creation("missed")));
  Ok(client.CreateSession(Creation("direct")));
  const v1::Trial asked =
      Ok(client.SuggestNext(Json(R"({"session_id": "missed", "fixed": {"x0": 0.3}})"))).trials().at(0);
  const std::string rest = R"("point": {"x0": 0.312}, "values": {"y": 5}}, {"point": {"x0": 0.3}, "values": {"y": 1}})";
  const v1::Trial ran = Ok(Report("missed", R"({"trial_id": ")" + asked.trial_id() + "\", " + rest)).trials(0);
  Ok(Report("direct", "{" + rest));
  EXPECT_EQ(ran.state(), v1::Trial::COMPLETED);
  EXPECT_EQ(X(ran), 0.312);
  EXPECT_EQ(ran.suggested_point().fields().at("x0").number_value(), 0.3);
  EXPECT_EQ(Predict("missed", "0.3, 0.312").DebugString(), Predict("direct", "0.3, 0.312").DebugString());
}

TEST_F(TrialCases, AResponseWithoutResultsHasNoPredictionAndNoProbability) {
  v1::CreateSessionRequest creation = Creation("s");
  *creation.mutable_spec()->add_responses() = Json(R"({"name": "slow", "limits": {"max": 5}})");
  Ok(client.CreateSession(creation));
  for (int i = 0; i < 12; ++i)
    Ok(Report("s", absl::Substitute(R"({"point": {"x0": $0}, "values": {"y": $0}})", i / 12.0)));
  EXPECT_THAT(Ok(client.SuggestNext(Suggest("s"))).trials(0).explanation().unknown(), testing::ElementsAre(1));
  for (int i = 1; i <= 3; ++i) {
    Ok(Report("s", absl::Substitute(R"({"point": {"x0": $0}, "values": {"slow": $1}})", i / 3.1, i)));
    const auto reply = Ok(
        client.GetPosterior(Json(R"({"session_id": "s", "points": {"columns": [{"name": "x0", "numbers": [0.5]}]}})")));
    EXPECT_EQ(reply.in_spec_probability_size(), i / 3);
  }
}

TEST_F(TrialCases, APendingTrialThatAnUpdateRulesOutIsNotResumed) {
  Ok(client.CreateSession(Creation("s")));
  v1::SuggestNextRequest request = Json(R"({"session_id": "s", "count": 3, "client_id": "robot",
                                            "controls": [{"x0": 0.2}, {"x0": 0.9}, {"x0": -1}]})");
  EXPECT_THAT(Ok(client.SuggestNext(request)).warnings(), testing::ElementsAre(testing::HasSubstr("-1 is outside")));
  const v1::Session updated = Ok(client.UpdateSession(
      Json(R"({"session_id": "s", "spec": {"parameters": [{"name": "x0", "continuous": {"min": 0, "max": 0.5}}]}})")));
  EXPECT_THAT(updated.warnings(), testing::ElementsAre(testing::HasSubstr("0.9 is outside the bounds")));
  request.clear_controls();
  request.set_resume(true);
  const v1::SuggestNextResponse reply = Ok(client.SuggestNext(request));
  std::set<double> resumed;
  for (const v1::Trial& trial : reply.trials()) {
    EXPECT_LE(X(trial), 0.5);
    if (trial.resumed()) resumed.insert(X(trial));
  }
  EXPECT_THAT(resumed, testing::ElementsAre(-1, 0.2));
}

TEST_F(TrialCases, AControlKeepsToThePlatesSharedValues) {
  v1::CreateSessionRequest creation =
      Creation("s", R"("constraints": [{"coefficients": {"x0": 1, "x1": 1}, "max": 1}])");
  *creation.mutable_spec()->add_parameters() = Json(R"({"name": "x1", "continuous": {"min": 0.2, "max": 1}})");
  Ok(client.CreateSession(creation));
  const auto plate = [&](const char* control) {
    return client.SuggestNext(Json(R"({"session_id": "s", "count": 4, "shared": ["x1"], "controls": [$0]})", control));
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(plate(R"({"x0": 0, "x1": 0.5})").status(), IsError(kInvalid, "is shared by the whole batch"));
  EXPECT_THAT(plate(R"({"x0": 0.799})").status(), IsError(kInvalid, "breaks a constraint"));
  EXPECT_THAT(Ok(plate(R"({"x0": 0.9})")).warnings(),
              testing::ElementsAre(testing::HasSubstr("breaks the constraint")));
  EXPECT_EQ(Ok(plate(R"({"x0": 0})")).trials_size(), 4);
}

TEST_F(TrialCases, OneInfeasibleRunClosesOnlyItsNeighbourhood) {
  for (const std::string id : {"alone", "beside-a-result"}) {
    Ok(client.CreateSession(Creation(id)));
    if (id != "alone") Ok(Report(id, R"({"point": {"x0": 0.3}, "values": {"y": 1}})"));
    Ok(Report(id, R"({"point": {"x0": 0.5}, "failure": {"infeasible": true}})"));
    const v1::SuggestNextResponse reply = Ok(client.SuggestNext(Suggest(id, 5)));
    double highest = 0;
    for (const v1::Trial& trial : reply.trials()) {
      EXPECT_GT(std::abs(X(trial) - 0.5), 0.05) << id;
      highest = std::max(highest, X(trial));
    }
    EXPECT_GT(highest, 0.65) << id;
  }
}

TEST_F(TrialCases, ErrorBarsAreUsedWhereGivenAndFittedElsewhere) {
  Ok(client.CreateSession(Creation("s")));
  std::string results = R"({"point": {"x0": 0.25}, "values": {"y": 20}, "stddevs": {"y": 100}},
                           {"point": {"x0": 0.75}, "values": {"y": 2.3}, "stddevs": {"y": 0.001}})";
  for (int i = 0; i < 40; ++i) {  // a line, with errors of 0.2
    results += absl::Substitute(R"(, {"point": {"x0": $0}, "values": {"y": $1}})", i / 39.0,
                                3 * i / 39.0 + (i % 2 == 0 ? 0.2 : -0.2));
  }
  Ok(Report("s", results));
  const auto posterior = Predict("s", "0.25, 0.75");
  EXPECT_NEAR(posterior.mean(0), 0.75, 0.15);
  EXPECT_NEAR(posterior.mean(1), 2.3, 0.01);
  EXPECT_LT(posterior.stddev(1), 0.01);
  EXPECT_NEAR(posterior.noise_stddev(), 0.2, 0.08);
}

TEST_F(TrialCases, ADeadWorkersLeaseReturnsItsBudgetAndALateResultIsTaken) {
  Ok(client.CreateSession(Creation("s", R"("budget": 2)")));
  EXPECT_FALSE(Ok(client.SuggestNext(Suggest("s"))).trials(0).has_expire_time());
  const v1::Trial leased = Ok(client.SuggestNext(Json(R"({"session_id": "s", "lease": "0.05s"})"))).trials(0);
  ASSERT_TRUE(Eventually([&] { return Counts("s").expired() == 1; }));
  EXPECT_EQ(Ok(client.SuggestNext(Suggest("s", 2))).trials_size(), 1);
  const v1::ReportResultResponse late = Ok(client.ReportResult(Measure("s", leased)));
  EXPECT_EQ(late.trials(0).state(), v1::Trial::COMPLETED);
  EXPECT_THAT(late.warnings(), testing::Contains(testing::HasSubstr("late")));
  EXPECT_EQ(Counts("s").pending(), 2);
}

TEST_F(TrialCases, ACrowdGetsOneSessionDistinctTrialsAndNoMoreThanTheBudget) {
  const auto creation = Creation("s", R"("budget": 100)");
  const auto created = AtOnce(32, [&] { return Ok(client.CreateSession(creation)); });
  EXPECT_EQ(std::ranges::count_if(created, &v1::Session::created), 1);
  for (const v1::Session& session : created) EXPECT_EQ(session.spec().seed(), created[0].spec().seed());

  std::set<double> settings;
  for (const v1::Trial& trial : AtOnce(50, [&] { return Ok(client.SuggestNext(Suggest("s"))).trials().at(0); })) {
    settings.insert(X(trial));
    Ok(client.ReportResult(Measure("s", trial)));
  }
  EXPECT_EQ(settings.size(), 50);

  AtOnce(16, [&] {
    while (true) {
      const v1::SuggestNextResponse reply = Ok(client.SuggestNext(Suggest("s")));
      if (reply.trials().empty()) return reply.shortfall();
      Ok(client.ReportResult(Measure("s", reply.trials(0))));
    }
  });
  EXPECT_EQ(Counts("s").ShortDebugString(), "completed: 100");
}

TEST_F(TrialCases, AKillChangesNoLaterSuggestion) {
  CreateMeasuredSession(client, "calm", 3, 0);
  CreateMeasuredSession(client, "killed", 3, 0);
  const std::vector<std::string> calm = Steps(client, "calm", 26);
  EXPECT_EQ(calm, Steps(client, "killed", 26, [&](int call) {
              if (call % 7 != 6) return;
              server.Kill();
              server.Start();
            }));
  EXPECT_EQ(Counts("killed").completed(), 26);
}

TEST_F(TrialCases, NorDoEvictionsReadsOrTheNumberOfThreads) {
  const ServerProcess cramped({"--threads=1", "--cache_mib=1"});
  const Client& other = cramped.client();
  CreateMeasuredSession(other, "large", 1, 4000);
  CreateMeasuredSession(other, "s", 1, 30);
  CreateMeasuredSession(client, "s", 1, 30);
  EXPECT_EQ(Steps(client, "s", 15), Steps(other, "s", 15, [&](int call) {
              if (call % 3 == 0) Ok(other.GetDiagnostics(Json(R"({"session_id": "s"})")));
              if (call % 5 != 0) return;
              Ok(other.ListTrials(Json(R"({"session_id": "large", "page_size": 1})")));
              EXPECT_EQ(Metric(cramped, "sonde_cached_sessions"), 1);
            }));
}

TEST_F(TrialCases, ARestoredBackupSuggestsTheSameUnderNewIds) {
  Ok(client.CreateSession(Creation("s")));
  Steps(client, "s", 8);
  const v1::BackupStoreResponse backup = Ok(client.BackupStore({}));
  const v1::Trial after_backup = Ok(client.SuggestNext(Suggest("s"))).trials(0);

  server.Kill();
  std::filesystem::remove(server.store() + "-wal");
  std::filesystem::remove(server.store() + "-shm");
  std::filesystem::copy_file(backup.path(), server.store(), std::filesystem::copy_options::overwrite_existing);
  server.Start();

  EXPECT_EQ(Counts("s").ShortDebugString(), "completed: 8");
  const v1::Trial after_restore = Ok(client.SuggestNext(Suggest("s"))).trials(0);
  EXPECT_EQ(X(after_restore), X(after_backup));
  EXPECT_EQ(ErrorReason(client.ReportResult(Measure("s", after_backup)).status()), "TRIAL_NOT_FOUND");
}

}  // namespace
}  // namespace sonde::test
