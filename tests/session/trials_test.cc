#include "session/lab.h"

namespace sonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Shortfall = v1::SuggestNextResponse;
using Trials = Lab;

constexpr char kTwoResponses[] = R"("responses": [{"name": "y"}, {"name": "z"}])";
constexpr char kYIsOne[] = R"("values": {"y": 1})";

TEST_F(Trials, ResponsesMergeUntilEachIsReportedOrMissing) {
  Create("", kTwoResponses);
  const std::string id = NewTrial();
  EXPECT_EQ(Answer(id, R"("values": {"y": 0}, "metadata": {"plate": "7"})").state(), v1::Trial::PENDING);
  EXPECT_EQ(Answer(id, R"("missing": ["z"])").state(), v1::Trial::COMPLETED);
  const v1::Trial trial = Answer(id, R"("values": {"z": 2}, "stddevs": {"y": 0.5})");
  EXPECT_EQ(trial.values().at("y"), 0);
  EXPECT_EQ(trial.values().at("z"), 2);
  EXPECT_EQ(trial.stddevs().at("y"), 0.5);
  EXPECT_EQ(trial.metadata().at("plate"), "7");
  EXPECT_TRUE(trial.missing().empty());
}

TEST_F(Trials, ATrialThatAwaitsOneResponseIsStillUnderWay) {
  Create("", kTwoResponses);
  for (const double x : {0.0, 0.05, 0.1, 0.15, 0.2, 0.25}) {
    Ok(Report(absl::Substitute(R"({"point": {"x": $0}, "values": {"y": $0, "z": $1}})", x, std::sin(15 * x))));
  }
  const v1::Trial first = Suggest().trials(0);
  Answer(first.trial_id(), absl::Substitute(R"("values": {"y": $0})", XOf(first)));
  EXPECT_GT(std::abs(XOf(Suggest().trials(0)) - XOf(first)), 0.1);
}

TEST_F(Trials, TheSameValueCountsOnceAndAnotherIsRefused) {
  Create();
  const std::string id = NewTrial();
  const v1::Trial trial = Answer(id, kYIsOne);
  EXPECT_THAT(Answer(id, kYIsOne), SameAs(trial));
  EXPECT_EQ(Get().version(), trial.version());
  for (const char* other :
       {R"("values": {"y": 2})", R"("missing": ["y"])", R"("failure": {})", R"("point": {"x": 7})"}) {
    EXPECT_THAT(Report(Of(id, other)), Refused("RESULT_CONFLICT", "AmendTrial")) << other;
  }
  const std::string next = NewTrial();
  EXPECT_THAT(Report(Of(next, kYIsOne) + "," + Of(next, R"("values": {"y": 2})")),
              Refused("RESULT_CONFLICT", "results[1]"));
}

TEST_F(Trials, ARefusalListsEveryBadItemAndStoresNothing) {
  Create();
  const std::string id = NewTrial();
  const auto refusal = Report(Of(id, kYIsOne) + "," + Of("9-bbbbbbbb", kYIsOne) + R"(,
      {"point": {"x": 0.5}, "values": {"yy": 1}}, {"values": {"y": 1}}, {"point": {}, "values": {"y": "Infinity"}},
      {"point": {"x": 0.5}, "values": {"y": 1}, "stddevs": {"y": -1}})");
  std::vector<std::string> fields;
  for (const Violation& violation : ViolationsOf(refusal.status())) fields.push_back(violation.field);
  EXPECT_THAT(fields, ElementsAre("results[1].trial_id", "results[2].values", "results[3]",
                                  HasSubstr("results[4].point"), "results[4].values.y", "results[5].stddevs.y"));
  EXPECT_EQ(refusal.status().code(), StatusCode::kInvalidArgument);
  EXPECT_EQ(Get().version(), 2);
  EXPECT_THAT(Report(Of("1", kYIsOne)), Refused("TRIAL_NOT_FOUND", R"("1")"));
  EXPECT_THAT(Report(Of(id, R"("values": {})")), Refused("INVALID_RESULT", "reports nothing"));
  EXPECT_THAT(Report(Of(id, R"("values": {"y": 1}, "failure": {})")),
              Refused("INVALID_RESULT", "comes with a value for every"));
  EXPECT_THAT(Report(Of(id, R"("stddevs": {"y": 1})")), Refused("INVALID_RESULT", "has no value"));
}

TEST_F(Trials, UnusualMeasurementsAreTakenWithFewWarnings) {
  Create(R"("budget": 2)");
  std::string results = R"({"point": {"x": 5}, "values": {"y": 1}})";
  for (int i = 1; i < 100; ++i) results += R"(, {"point": {"x": 5}, "values": {"y": 2}})";
  const v1::ReportResultResponse reply = Ok(Report(results));
  EXPECT_EQ(Get().counts().completed(), 100);
  EXPECT_EQ(reply.warnings_size(), 13);
  EXPECT_THAT(reply.warnings(), testing::IsSupersetOf({HasSubstr("outside the bounds"),
                                                       HasSubstr("94 more results repeat"), HasSubstr("over budget")}));
}

TEST_F(Trials, AKnownImportKeyIsSkipped) {
  Create();
  const std::string row = R"({"point": {"x": 0.5}, "values": {"y": 1}, "import_key": "row 1"})";
  EXPECT_FALSE(Report(row + R"(, {"values": {"y": 1}})").ok());
  const v1::ReportResultResponse first = Ok(Report(R"({"point": {"x": 0.1}, "values": {"y": 1}},)" + row + "," + row));
  EXPECT_THAT(first.skipped(), ElementsAre(2));
  Restart();
  const v1::ReportResultResponse again = Ok(Report(row));
  EXPECT_THAT(again.skipped(), ElementsAre(0));
  EXPECT_THAT(again.trials(0), SameAs(first.trials(1)));
  EXPECT_EQ(again.trials(0).import_key(), "row 1");
}

TEST_F(Trials, VectorOutputsComeWholeOrValueByValue) {
  Create("", R"("responses": [{"name": "head", "axis": {"values": [0, 0.5, 1]}}, {"name": "y"}])");
  const std::string id = NewTrial();
  EXPECT_THAT(Report(Of(id, R"("values": {"head": 1})")), Refused("INVALID_RESULT", "`series`"));
  EXPECT_THAT(Report(Of(id, R"("series": {"head": {"values": [1]}})")), Refused("INVALID_RESULT", "its axis has 3"));
  v1::Trial trial = Answer(id, R"("series": {"head": {"values": [1, "NaN", 3], "gaps": [1]}}, "values": {"y": 4},
                                  "stddevs": {"head": 0.1, "head[1]": 0.2})");
  EXPECT_EQ(trial.state(), v1::Trial::COMPLETED);
  EXPECT_THAT(trial.series().at("head").gaps(), ElementsAre(1));
  EXPECT_THAT(trial.missing(), ElementsAre("head[0.5]"));
  EXPECT_THAT(trial.stddevs(),
              testing::UnorderedElementsAre(testing::Pair("head[0]", 0.1), testing::Pair("head[1]", 0.2)));
  trial = Answer(id, R"("values": {"head[0.5]": 2})");
  EXPECT_THAT(trial.series().at("head").values(), ElementsAre(1, 2, 3));
  EXPECT_THAT(Answer(NewTrial(), R"("missing": ["y", "head"])").missing(), ElementsAre("head", "y"));
}

TEST_F(Trials, TheBudgetCountsCompletedInfeasibleAndPendingTrials) {
  Create(R"("budget": 4)");
  const Shortfall batch = Suggest(R"("count": 5)");
  ASSERT_EQ(batch.trials_size(), 4);
  EXPECT_EQ(batch.shortfall(), Shortfall::BUDGET_SPENT);
  EXPECT_EQ(Suggest().shortfall(), Shortfall::REST_PENDING);
  Answer(batch.trials(0).trial_id(), kYIsOne);
  Answer(batch.trials(1).trial_id(), R"("failure": {"infeasible": true})");
  Answer(batch.trials(2).trial_id(), R"("failure": {"reason": "tip clogged"})");
  Ok(Abandon(batch.trials(3).trial_id()));
  EXPECT_THAT(Abandon(batch.trials(0).trial_id()), Refused("TRIAL_NOT_PENDING", "COMPLETED"));
  EXPECT_EQ(Run(2).size(), 2);
  EXPECT_EQ(Suggest().shortfall(), Shortfall::BUDGET_SPENT);

  EXPECT_THAT(Ok(Report(Of(batch.trials(2).trial_id(), kYIsOne))).warnings(),
              ElementsAre(HasSubstr("late"), HasSubstr("over budget")));
  EXPECT_THAT(Report(Of(batch.trials(1).trial_id(), kYIsOne)), Refused("RESULT_CONFLICT", "INFEASIBLE"));
  const v1::Session::Counts counts = Json(R"({"completed": 4, "infeasible": 1, "abandoned": 1})");
  EXPECT_THAT(Get().counts(), SameAs(counts));
}

TEST_F(Trials, ASmallSpaceRunsOut) {
  Create("", kOneResponse, R"("parameters": [{"name": "x", "integer": {"min": 1, "max": 3}}])");
  Run(2);
  const std::string last = NewTrial();
  EXPECT_EQ(Suggest().shortfall(), Shortfall::REST_PENDING);
  EXPECT_THAT(Suggest(R"("fixed": {"x": 1})").shortfall_message(), HasSubstr("the fixed and shared values"));
  Answer(last, R"("missing": ["y"])");
  EXPECT_EQ(Suggest().shortfall(), Shortfall::SPACE_EXHAUSTED);
}

TEST_F(Trials, OnlyResumeReturnsAClientsPendingTrials) {
  Create();
  const std::string mine = NewTrial(R"("client_id": "a", "lease": "10s")");
  NewTrial(R"("client_id": "b")");
  now += std::chrono::seconds(8);
  const Shortfall reply = Suggest(R"("client_id": "a", "resume": true, "count": 2, "lease": "10s")");
  ASSERT_EQ(reply.trials_size(), 2);
  EXPECT_EQ(reply.trials(0).trial_id(), mine);
  EXPECT_TRUE(reply.trials(0).resumed());
  EXPECT_FALSE(reply.trials(1).resumed());
  now += std::chrono::seconds(8);
  EXPECT_EQ(Get().counts().pending(), 3);
  EXPECT_NE(NewTrial(R"("client_id": "a")"), mine);
  EXPECT_THAT(TrySuggest(R"("resume": true)"), Refused("INVALID_REQUEST", "client_id"));
}

TEST_F(Trials, SuggestionsDoNotDependOnWhichReadNoticedAnExpiry) {
  const auto campaign = [&](bool watched) {
    Create();
    Run(6);
    for (const char* lease : {R"("lease": "1s")", R"("lease": "2s")", R"("lease": "3s")"}) NewTrial(lease);
    for (std::uint64_t second = 1; second <= 3; ++second) {
      now += std::chrono::seconds(1);
      if (!watched) continue;
      EXPECT_EQ(Get().counts().expired(), second);
    }
    std::vector<double> settings = Run(3);
    Ok(Delete(R"("force": true)"));
    return settings;
  };
  EXPECT_EQ(campaign(true), campaign(false));
}

TEST_F(Trials, ARetryGetsTheFirstReplyWhateverHappenedSince) {
  Create(R"("budget": 1)");
  const std::string ask = R"("count": 2, "request_id": "ask")";
  const Shortfall suggested = Suggest(ask);
  const std::string id = suggested.trials(0).trial_id();
  const std::string results = Of(id, kYIsOne) + R"(, {"point": {"x": 2}, "values": {"y": 3}})";
  const v1::ReportResultResponse reported = Ok(Report(results, "tell"));
  const v1::Trial amended = Ok(Amend(Of(id, R"("values": {"y": 5})"), R"("request_id": "fix")"));
  const std::string raise = R"("spec": {"budget": 5}, "request_id": "raise")";
  const v1::Session updated = Ok(Update(raise));
  Ok(Amend(Of(id, R"("values": {"y": 6})")));
  const v1::Session last = Ok(Update(R"("spec": {"budget": 9})"));

  Restart();
  EXPECT_THAT(Suggest(ask), SameAs(suggested));
  EXPECT_THAT(Ok(Report(results, "tell")), SameAs(reported));
  EXPECT_THAT(Ok(Amend(Of(id, R"("values": {"y": 5})"), R"("request_id": "fix")")), SameAs(amended));
  EXPECT_THAT(Ok(Update(raise)), SameAs(updated));
  EXPECT_THAT(TrySuggest(R"("count": 3, "request_id": "ask")"), Refused("REQUEST_ID_REUSED", "ask"));
  EXPECT_THAT(Report(results, "ask"), Refused("REQUEST_ID_REUSED", "ask"));
  EXPECT_THAT(Get(), SameAs(last));
}

TEST_F(Trials, TheHistoryKeepsEachStateWithItsAuthor) {
  Create();
  const std::string id = NewTrial();
  call.author = "balance";
  Answer(id, kYIsOne);
  call.author = "chemist";
  Ok(Amend(Of(id, R"("failure": {"infeasible": true})"), R"("reason": "it had cracked")"));
  EXPECT_THAT(Predict(), testing::Property(&absl::StatusOr<v1::GetPosteriorResponse>::status,
                                           IsError(StatusCode::kFailedPrecondition, "")));
  EXPECT_EQ(Ok(Amend(Of(id, R"("values": {"y": 2})"))).state(), v1::Trial::COMPLETED);

  const auto revisions = History(id).revisions();
  ASSERT_EQ(revisions.size(), 4);
  EXPECT_EQ(revisions[0].author(), "robot");
  EXPECT_EQ(revisions[1].author(), "balance");
  EXPECT_EQ(revisions[1].trial().values().at("y"), 1);
  EXPECT_EQ(revisions[2].trial().state(), v1::Trial::INFEASIBLE);
  EXPECT_EQ(revisions[2].reason(), "it had cracked");
}

TEST_F(Trials, AnExcludedResultLeavesTheModelAndCanReturn) {
  Create();
  const std::string id = Ok(Report(R"({"point": {"x": 0.5}, "values": {"y": 100}})")).trials(0).trial_id();
  Ok(Report(R"({"point": {"x": 0.1}, "values": {"y": 1}}, {"point": {"x": 0.9}, "values": {"y": 2}})"));
  const v1::GetPosteriorResponse::Prediction with = Ok(Predict()).responses(0);
  Ok(Amend(Of(id, R"("values": {})"), R"("excluded": true)"));
  EXPECT_LT(Ok(Predict()).responses(0).mean(1), 3);
  EXPECT_EQ(Get().counts().excluded(), 1);
  Ok(Amend(Of(id, R"("values": {})"), R"("excluded": false)"));
  EXPECT_THAT(Ok(Predict()).responses(0), SameAs(with));
}

TEST_F(Trials, AreListedInPagesByStateAndSinceAVersion) {
  Create();
  const Shortfall batch = Suggest(R"("count": 300)");
  const std::uint64_t version = List().version();
  Answer(batch.trials(290).trial_id(), kYIsOne);
  Answer(batch.trials(3).trial_id(), kYIsOne);
  const std::string since = absl::Substitute(R"("since_version": $0, "page_size": 1)", version);
  const v1::ListTrialsResponse first = List(since);
  const v1::ListTrialsResponse second = List(since + R"(, "page_token": ")" + first.next_page_token() + "\"");
  EXPECT_EQ(first.trials().at(0).trial_id(), batch.trials(3).trial_id());
  EXPECT_EQ(second.trials().at(0).trial_id(), batch.trials(290).trial_id());
  EXPECT_EQ(second.next_page_token(), "");
  EXPECT_EQ(List(R"("states": ["PENDING"])").trials_size(), 298);
  EXPECT_EQ(List(R"("since_version": "18446744073709551615")").trials_size(), 0);
  EXPECT_THAT(sessions->ListTrials(For<v1::ListTrialsRequest>(R"("page_token": "7")"), call),
              Refused("INVALID_REQUEST", "page_token"));
}

TEST_F(Trials, TextAndCountsAreBounded) {
  Create();
  const std::string id = NewTrial();
  const std::string half(40'000, 'x');
  Answer(id, R"("metadata": {"a": ")" + half + "\"}");
  EXPECT_THAT(Report(Of(id, R"("metadata": {"b": ")" + half + "\"}")), Refused("INVALID_RESULT", "the most is 65536"));
  EXPECT_THAT(Report(Of(id, kYIsOne), half), Refused("LIMIT_EXCEEDED", "request_id"));
  EXPECT_THAT(TrySuggest(R"("count": 1537)"), Refused("LIMIT_EXCEEDED", "1536"));
  EXPECT_THAT(TrySuggest(R"("count": 0, "lease": "-1s")"), Refused("INVALID_REQUEST", "lease"));

  auto report = For<v1::ReportResultRequest>(R"("results": [)" + Of(id, kYIsOne) + "]");
  (*report.mutable_results(0)->mutable_metadata())["barcode"] = "\xff\xfe";
  EXPECT_THAT(sessions->ReportResult(report, call), Refused("INVALID_REQUEST", "UTF-8"));
  Restart();
  EXPECT_EQ(List().trials(0).state(), v1::Trial::PENDING);
}

}  // namespace
}  // namespace sonde::test
