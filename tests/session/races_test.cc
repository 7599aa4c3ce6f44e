// Writes that overtake one another. A call's stop check runs in the midst of its work, so a write made from there
// interleaves with it for certain, and would deadlock if it had to wait for that call.
#include <random>
#include <set>

#include "session/lab.h"

namespace sonde::test {
namespace {

class Races : public Lab {
 protected:
  static Call Interrupted(const std::function<void()>& write) {
    return {Work(nullptr, [write] {
      write();
      return false;
    })};
  }

  v1::SuggestNextResponse SuggestWhile(const std::string& fields, const std::function<void()>& write) {
    return Ok(sessions->SuggestNext(For<v1::SuggestNextRequest>(fields), Interrupted(write)));
  }

  void Measure(double x) { Ok(Report(absl::Substitute(R"({"point": {"x": $0}, "values": {"y": $0}})", x))); }

  void ExpectNoRepeat() {
    std::set<std::string> settings;
    const v1::ListTrialsResponse trials = List();
    for (const v1::Trial& trial : trials.trials()) {
      EXPECT_TRUE(settings.insert(trial.point().DebugString()).second) << trial.DebugString();
    }
  }

  static constexpr char kGrid[] = R"("parameters": [{"name": "x", "integer": {"min": 1, "max": 40}}])";
  static constexpr char kQuick[] =
      R"("strategy": {"custom": {"surrogate": {"gaussian_process": {}}, "exploit": {"variance": {}}}})";
};

TEST_F(Races, ResultsNeitherWaitForASuggestionNorMakeItStartAgain) {
  Create(kQuick);
  Run(6);
  int reports = 0;
  const v1::SuggestNextResponse reply = SuggestWhile(R"("count": 3)", [&] {
    ASSERT_LT(++reports, 2000) << "the suggestion is starved";
    Ok(Report(R"({"point": {"x": 2}, "failure": {"infeasible": true}})"));
  });
  EXPECT_EQ(reply.trials_size(), 3);
  EXPECT_GT(reports, 1);
}

TEST_F(Races, ResultsDoNotWaitForAPosterior) {
  Create(kQuick);
  Run(6);
  int reports = 0;
  const auto request = For<v1::GetPosteriorRequest>(R"("points": {"columns": [{"name": "x", "numbers": [0.5]}]})");
  Ok(sessions->GetPosterior(request, Interrupted([&] { Measure(++reports); })));
  EXPECT_GT(reports, 1);
  EXPECT_EQ(Get().counts().completed(), 6 + reports);
}

TEST_F(Races, ASettingThatWasMeasuredMeanwhileIsNotSuggested) {
  Create(kQuick, kOneResponse, kGrid);
  int measured = 0;
  const v1::SuggestNextResponse reply = SuggestWhile(R"("count": 10)", [&] {
    while (measured < 30) Measure(++measured);
  });
  EXPECT_EQ(reply.trials_size(), 10);
  ExpectNoRepeat();
}

TEST_F(Races, BudgetThatWasSpentMeanwhileIsNotSpentAgain) {
  Create(R"("budget": 5)");
  int measured = 0;
  const v1::SuggestNextResponse reply = SuggestWhile(R"("count": 4)", [&] {
    while (measured < 3) Measure(++measured);
  });
  EXPECT_EQ(reply.trials_size(), 2);
  EXPECT_EQ(reply.shortfall(), v1::SuggestNextResponse::BUDGET_SPENT);
}

TEST_F(Races, BoundsThatChangedMeanwhileAreKept) {
  Create();
  bool changed = false;
  const v1::SuggestNextResponse reply = SuggestWhile("", [&] {
    if (!std::exchange(changed, true))
      Ok(Update(R"("spec": {"parameters": [{"name": "x", "continuous": {"min": 7, "max": 8}}]})"));
  });
  EXPECT_GE(XOf(reply.trials().at(0)), 7);
}

TEST_F(Races, ABatchGetsPastAnotherReplicasStreamOfSuggestions) {
  Create(
      R"("strategy": {"opening": {"size": 1000}})", kOneResponse,
      R"("parameters": [{"name": "x", "integer": {"min": 1, "max": 5000}}, {"name": "oven", "integer": {"min": 1, "max": 2}}])");
  const auto replica = OpenAnother();
  int singles = 0;
  const v1::SuggestNextResponse plate = SuggestWhile(R"("count": 12, "shared": ["oven"])", [&] {
    ASSERT_LT(++singles, 900) << "the batch is starved";
    Ok(replica->SuggestNext(For<v1::SuggestNextRequest>(""), call));
  });
  std::set<double> ovens;
  for (const v1::Trial& trial : plate.trials()) ovens.insert(trial.point().fields().at("oven").number_value());
  EXPECT_EQ(plate.trials_size(), 12);
  EXPECT_EQ(ovens.size(), 1);
  ExpectNoRepeat();
}

TEST_F(Races, ABulkReportThatAnotherProcessOvertookIsStoredOnce) {
  Create();
  auto bulk = For<v1::ReportResultRequest>("");
  for (int i = 0; i < 300; ++i) *bulk.add_results() = Json(R"({"point": {"x": $0}, "values": {"y": 1}})", i / 300.0);
  List();
  const auto other = std::exchange(sessions, OpenAnother());
  bool overtaken = false;
  Ok(other->ReportResult(bulk, Interrupted([&] {
                           if (!std::exchange(overtaken, true)) Measure(2);
                         })));
  EXPECT_EQ(Get().counts().completed(), 301);
  EXPECT_EQ(XOf(List().trials(0)), 2);
}

TEST_F(Races, ACancelledSuggestionLeavesNothing) {
  Create();
  Run(6);
  const Call cancelled{Work(nullptr, [] { return true; })};
  EXPECT_EQ(sessions->SuggestNext(For<v1::SuggestNextRequest>(""), cancelled).status().code(), StatusCode::kCancelled);
  EXPECT_EQ(Get().counts().pending(), 0);
  EXPECT_EQ(Run(1).size(), 1);
}

TEST_F(Races, RandomCallsOnTwoReplicasKeepTheBudgetAndAgree) {
  constexpr int kBudget = 25;
  Create(absl::Substitute(R"($0, "budget": $1)", kQuick, kBudget), kOneResponse, kGrid);
  auto other = OpenAnother();
  std::mt19937 random(1);
  for (int step = 0; step < 400; ++step) {
    if (random() % 2 == 0) sessions.swap(other);
    const v1::ListTrialsResponse before = List();
    std::multiset<double> taken;
    std::vector<std::string> pending;
    for (const v1::Trial& trial : before.trials()) {
      if (trial.state() <= v1::Trial::INFEASIBLE) taken.insert(XOf(trial));
      if (trial.state() == v1::Trial::PENDING) pending.push_back(trial.trial_id());
    }
    if (pending.empty() || random() % 3 == 0) {
      const int count = 1 + static_cast<int>(random() % 3);
      const v1::SuggestNextResponse reply =
          Suggest(absl::Substitute(R"("count": $0, "lease": "$1s")", count, 1 + random() % 9));
      ASSERT_EQ(reply.trials_size(), std::clamp<int>(kBudget - std::ssize(taken), 0, count));
      for (const v1::Trial& trial : reply.trials()) ASSERT_EQ(taken.count(XOf(trial)), 0);
    } else if (const std::string& id = pending[random() % pending.size()]; random() % 4 == 0) {
      Ok(Abandon(id));
    } else {
      constexpr std::array kAnswers = {R"("values": {"y": 1.5})", R"("values": {"y": -4}, "stddevs": {"y": 1})",
                                       R"("missing": ["y"])", R"("failure": {"infeasible": true})"};
      Answer(id, random() % 4 == 0 ? kAnswers[random() % kAnswers.size()] : R"("failure": {})");
    }
    now += std::chrono::seconds(random() % 2);
  }
  const v1::ListTrialsResponse followed = List();
  const v1::GetPosteriorResponse posterior = Ok(Predict());
  Restart();
  EXPECT_THAT(List(), SameAs(followed));
  EXPECT_THAT(Ok(Predict()), SameAs(posterior));
  EXPECT_GT(Get().counts().expired(), 0);
}

}  // namespace
}  // namespace sonde::test
