// Design spaces as laboratories have them, through the real server.
#include <set>

#include "harness/processes.h"
#include "support/specs.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using Setting = std::vector<double>;
using Shortfall = v1::SuggestNextResponse;

v1::SessionSpec SpecOfAlike(int count, const std::string& fields, const std::string& limits = "") {
  v1::SessionSpec spec = Alike(count, fields, limits);
  spec.add_responses()->set_name("y");
  spec.set_seed(1);
  return spec;
}

// A session that checks every suggestion: it can be run, it is no repeat, and all its numbers are finite.
class CheckedSession {
 public:
  CheckedSession(Client client, v1::SessionSpec spec) : spec(std::move(spec)), client_(std::move(client)) {
    v1::CreateSessionRequest request;
    *request.mutable_spec() = this->spec;
    id = Ok(client_.CreateSession(request)).session_id();
  }

  Setting SettingOf(const v1::Trial& trial) const {
    Setting setting;
    for (const v1::Parameter& parameter : spec.parameters()) {
      const google::protobuf::Value& value = trial.point().fields().at(parameter.name());
      const auto& labels = parameter.categorical().labels();
      setting.push_back(labels.empty() ? value.number_value()
                                       : std::ranges::find(labels, value.string_value()) - labels.begin());
    }
    return setting;
  }

  v1::SuggestNextResponse Suggest(int count, v1::SuggestNextRequest request = {}) {
    request.set_session_id(id);
    request.set_count(count);
    v1::SuggestNextResponse reply = Ok(client_.SuggestNext(request));
    EXPECT_EQ(reply.trials_size() < count, reply.shortfall() != Shortfall::SHORTFALL_UNSPECIFIED);
    for (const v1::Trial& trial : reply.trials()) {
      EXPECT_EQ(Fault(spec, SettingOf(trial)), "");
      EXPECT_TRUE(taken.insert(SettingOf(trial)).second) << "repeated " << trial.point().ShortDebugString();
      EXPECT_THAT(trial.explanation().ShortDebugString(), testing::Not(testing::ContainsRegex(": -?(nan|inf)")));
    }
    return reply;
  }

  v1::ReportResultResponse Report(const std::vector<v1::Result>& results) const {
    v1::ReportResultRequest request;
    request.set_session_id(id);
    request.mutable_results()->Add(results.begin(), results.end());
    return Ok(client_.ReportResult(request));
  }

  // A smooth response of any setting, at any scale.
  v1::Result Measure(const v1::Trial& trial) const {
    double y = 0;
    for (const double x : SettingOf(trial)) y += std::sin(y + std::log(1e-25 + std::abs(x) + (x < 0 ? 1 : 0)));
    return Json(R"({"trial_id": "$0", "values": {"y": $1}})", trial.trial_id(), y);
  }

  // Batches, well past the opening design.
  void Run(int batches, int count) {
    for (int b = 0; b < batches; ++b) {
      const v1::SuggestNextResponse reply = Suggest(count);
      ASSERT_EQ(reply.trials_size(), count) << reply.shortfall_message();
      std::vector<v1::Result> results;
      for (const v1::Trial& trial : reply.trials()) results.push_back(Measure(trial));
      Report(results);
    }
  }

  // The different values that one parameter has been given.
  std::set<double> Values(int column) const {
    std::set<double> values;
    for (const Setting& setting : taken) values.insert(setting[column]);
    return values;
  }

  v1::SessionSpec spec;
  std::string id;
  std::set<Setting> taken;

 private:
  Client client_;
};

class Spaces : public testing::Test {
 protected:
  absl::Status Refusal(const v1::SessionSpec& spec) const {
    v1::CreateSessionRequest request;
    *request.mutable_spec() = spec;
    return server.client().CreateSession(request).status();
  }

  ServerProcess server;
};

TEST_F(Spaces, ATinyPhysicalRangeIsExploredInEveryDecade) {
  CheckedSession session(server.client(), SpecOfAlike(1, R"("continuous": {"min": 1e-19, "max": 1e-14, "log": true})"));
  session.Run(10, 2);
  std::set<double> decades;
  for (const double x : session.Values(0)) decades.insert(std::floor(std::log10(x)));
  EXPECT_THAT(decades, testing::IsSupersetOf({-19, -18, -17, -16, -15}));
}

TEST_F(Spaces, BoundsAreReachedButNeverPassed) {
  v1::SessionSpec spec = SpecOfAlike(2, R"("continuous": {"min": -3.07596, "max": 0.32121})");
  *spec.mutable_strategy() = Json(R"({"custom": {"explore": {"variance": {}}}})");
  CheckedSession session(server.client(), spec);
  session.Run(10, 4);
  EXPECT_EQ(std::min(*session.Values(0).begin(), *session.Values(1).begin()), -3.07596);
  EXPECT_EQ(std::max(*session.Values(0).rbegin(), *session.Values(1).rbegin()), 0.32121);
}

TEST_F(Spaces, DecimalStepsGiveNineteenExactLevels) {
  CheckedSession session(server.client(), SpecOfAlike(1, R"("continuous": {"min": 8, "max": 9.8, "step": 0.1})"));
  session.Run(19, 1);
  EXPECT_THAT(session.Values(0), testing::ElementsAre(8.0, 8.1, 8.2, 8.3, 8.4, 8.5, 8.6, 8.7, 8.8, 8.9, 9.0, 9.1, 9.2,
                                                      9.3, 9.4, 9.5, 9.6, 9.7, 9.8));
  EXPECT_EQ(session.Suggest(1).shortfall(), Shortfall::SPACE_EXHAUSTED);
}

TEST_F(Spaces, AThinRegionGivesVariedSettings) {
  CheckedSession session(server.client(), SpecOfAlike(10, R"("continuous": {"min": 0, "max": 1})", R"("max": 1)"));
  session.Run(6, 10);
  for (int j = 0; j < 10; ++j) {
    EXPECT_LT(*session.Values(j).begin(), 0.02);
    EXPECT_GT(*session.Values(j).rbegin(), 0.25);
  }
}

TEST_F(Spaces, AMixtureSumsExactlyAfterRounding) {
  CheckedSession session(server.client(), SpecOfAlike(5, R"("continuous": {"min": 5, "max": 100, "step": 1})",
                                                      R"("min": 100, "max": 100)"));
  session.Run(5, 8);
  session.Suggest(6, Json(R"({"fixed": {"x0": 33}, "shared": ["x1"]})"));
  for (const Setting& x : session.taken) EXPECT_EQ(x[0] + x[1] + x[2] + x[3] + x[4], 100);
}

TEST_F(Spaces, AnEmptyRegionIsRefusedWithItsConflict) {
  constexpr auto kCode = absl::StatusCode::kInvalidArgument;
  const absl::Status mixture =
      Refusal(SpecOfAlike(2, R"("continuous": {"min": 0.67, "max": 1})", R"("min": 1, "max": 1)"));
  EXPECT_THAT(mixture, IsError(kCode, "(x0 + x1 = 1): the bounds make its sum at least 1.34"));
  EXPECT_EQ(ErrorReason(mixture), "EMPTY_REGION");
  EXPECT_THAT(Refusal(SpecOfAlike(1, R"("continuous": {"min": 5, "max": 2})")), IsError(kCode, "min 5 is above max 2"));
  EXPECT_THAT(Ok(server.client().ListSessions({})).sessions(), testing::IsEmpty());
}

TEST_F(Spaces, AVastGridIsNeverListed) {
  CheckedSession(server.client(), SpecOfAlike(10, R"("integer": {"min": 1, "max": 20})")).Run(4, 10);
  CheckedSession(server.client(), SpecOfAlike(10, R"("integer": {"min": 1, "max": 20})", R"("min": 100, "max": 100)"))
      .Run(4, 10);
}

TEST_F(Spaces, ATinyGridRunsOutAndSaysWhy) {
  v1::SessionSpec spec = SpecOfAlike(1, R"("integer": {"min": 1, "max": 2})");
  *spec.add_parameters() = Json(R"({"name": "solvent", "categorical": {"labels": ["a", "b", "c"]}})");
  CheckedSession session(server.client(), spec);
  std::vector<v1::Result> results;
  for (const auto& [asked, given] : {std::pair(4, 4), std::pair(4, 2), std::pair(1, 0)}) {
    const v1::SuggestNextResponse reply = session.Suggest(asked);
    EXPECT_EQ(reply.trials_size(), given);
    EXPECT_EQ(reply.shortfall(), given < asked ? Shortfall::REST_PENDING : Shortfall::SHORTFALL_UNSPECIFIED);
    for (const v1::Trial& trial : reply.trials()) results.push_back(session.Measure(trial));
  }
  session.Report(results);
  const v1::SuggestNextResponse last = session.Suggest(1);
  EXPECT_EQ(last.shortfall(), Shortfall::SPACE_EXHAUSTED);
  EXPECT_NE(last.shortfall_message(), "");
}

TEST_F(Spaces, OldDataFromWiderBoundsIsUsedWithAWarning) {
  CheckedSession session(server.client(), SpecOfAlike(1, R"("continuous": {"min": 2, "max": 5})"));
  std::vector<v1::Result> results;
  for (int k = 0; k <= 20; ++k) {
    results.push_back(Json(R"({"point": {"x0": $0}, "values": {"y": $1}})", k / 2.0, std::sin(k / 2.0)));
  }
  EXPECT_THAT(session.Report(results).warnings(), testing::Contains(testing::HasSubstr("outside the bounds 2 to 5")));
  const v1::SuggestNextResponse reply = session.Suggest(3);
  for (const v1::Trial& trial : reply.trials()) EXPECT_EQ(trial.explanation().source(), v1::Explanation::STRATEGY);
  const v1::GetPosteriorResponse outside = Ok(server.client().GetPosterior(
      Json(R"({"session_id": "$0", "points": {"columns": [{"name": "x0", "numbers": [8.25]}]}})", session.id)));
  EXPECT_NEAR(outside.responses(0).mean(0), std::sin(8.25), 0.05);
}

TEST_F(Spaces, APoolGivesItsRunnableRowsBitForBit) {
  v1::SessionSpec spec = SpecOfAlike(1, R"("continuous": {"min": 0, "max": 1})");
  *spec.mutable_pool() = Json(R"({"columns": [{"name": "x0", "numbers": [0.30000000000000004, 7, 1e-300, 1e-300]}]})");
  CheckedSession session(server.client(), spec);
  session.Suggest(4);
  EXPECT_THAT(session.Values(0), testing::ElementsAre(1e-300, 0.30000000000000004));
}

// Random calls on a session, with the test's own account of its budget.
class RandomCampaign {
 public:
  RandomCampaign(const Client& client, int seed) : client_(client), random_(seed), session_(client, Spec(random_)) {}

  const v1::SessionSpec& spec() const { return session_.spec; }

  void Call() {
    switch (random_.Between(0, 9)) {
      case 0:
        return Import();
      case 1:
        return Update();
      case 2:
        return Predict();
      case 3:
      case 4:
      case 5:
        return Suggest();
      default:
        return Answer();
    }
  }

 private:
  static v1::SessionSpec Spec(RandomSpace& random) {
    const std::vector<std::string> strategies = {
        "", "", R"("bheem": {"chain_length": 200},)", R"("custom": {"surrogate": {"polynomial_chaos": {}}},)",
        R"("custom": {"surrogate": {"gaussian_process": {}}, "explore": {"voronoi": {}}, "exploit": {"eigf": {}}},)"};
    v1::SessionSpec spec = random.spec;
    *spec.mutable_strategy() = Json(R"({$0 "opening": {"size": 3}})", strategies[random.Between(0, 4)]);
    if (!spec.strategy().has_bheem() && !spec.strategy().has_custom() && random.Between(0, 1) == 0) {
      spec.mutable_responses(0)->mutable_goal()->mutable_maximize();
    }
    spec.set_budget(random.Between(5, 30));
    return spec;
  }

  void Plant(int column, google::protobuf::Struct& point) const {
    const v1::Parameter& parameter = spec().parameters(column);
    google::protobuf::Value& value = (*point.mutable_fields())[parameter.name()];
    if (parameter.has_categorical()) {
      value.set_string_value(parameter.categorical().labels(random_.planted[column]));
    } else {
      value.set_number_value(random_.planted[column]);
    }
  }

  void Suggest() {
    v1::SuggestNextRequest request;
    const int column = random_.Between(0, spec().parameters_size() - 1);
    const int twist = random_.Between(0, 4);
    if (twist == 0) Plant(column, *request.mutable_fixed());
    if (twist == 1) request.add_shared(spec().parameters(column).name());
    const int room = std::max<int>(0, spec().budget() - spent_);
    const v1::SuggestNextResponse reply = session_.Suggest(random_.Between(1, 5), request);
    EXPECT_LE(reply.trials_size(), room);
    spent_ += reply.trials_size();
    if (reply.shortfall() == Shortfall::BUDGET_SPENT) {
      EXPECT_GE(spent_, spec().budget());
    }
    for (const v1::Trial& trial : reply.trials()) {
      pending_.push_back(trial);
      if (twist > 1) continue;
      EXPECT_EQ(session_.SettingOf(trial)[column],
                twist == 0 ? random_.planted[column] : session_.SettingOf(reply.trials(0))[column]);
    }
  }

  void Answer() {
    for (int count = random_.Between(1, 5); count > 0 && !pending_.empty(); --count) {
      std::swap(pending_[random_.Between(0, pending_.size() - 1)], pending_.back());
      const v1::Trial trial = pending_.back();
      pending_.pop_back();
      const int fate = random_.Between(0, 9);
      if (fate == 0) {
        Ok(client_.AbandonTrials(Json(R"({"session_id": "$0", "trial_ids": ["$1"]})", session_.id, trial.trial_id())));
      } else if (fate <= 2) {
        session_.Report({Json(R"({"trial_id": "$0", "failure": {"infeasible": $1}})", trial.trial_id(), fate == 2)});
      } else {
        session_.Report({session_.Measure(trial)});
        measured_ = true;
      }
      if (fate > 1) continue;
      --spent_;
      if (!imported_ || session_.SettingOf(trial) != random_.planted) session_.taken.erase(session_.SettingOf(trial));
    }
  }

  void Import() {
    v1::Result result = Json(R"({"values": {"y": $0}})", random_.Between(-3, 3));
    for (int j = 0; j < spec().parameters_size(); ++j) Plant(j, *result.mutable_point());
    session_.Report({result});
    session_.taken.insert(random_.planted);
    ++spent_;
    imported_ = measured_ = true;
  }

  void Update() {
    session_.spec.set_budget(random_.Between(5, 40));
    if (spec().constraints_size() > 0) session_.spec.mutable_constraints()->RemoveLast();
    v1::UpdateSessionRequest request =
        Json(R"({"session_id": "$0", "update_mask": "budget,constraints"})", session_.id);
    *request.mutable_spec() = spec();
    Ok(client_.UpdateSession(request));
  }

  void Predict() {
    v1::GetPosteriorRequest request;
    request.set_session_id(session_.id);
    for (int j = 0; j < spec().parameters_size(); ++j) {
      v1::Column& column = *request.mutable_points()->add_columns();
      column.set_name(spec().parameters(j).name());
      if (spec().parameters(j).has_categorical()) {
        column.add_labels("label 0");
      } else {
        column.add_numbers(random_.planted[j]);
      }
    }
    const auto reply = client_.GetPosterior(request);
    ASSERT_EQ(reply.status().code(), measured_ ? absl::StatusCode::kOk : absl::StatusCode::kFailedPrecondition)
        << reply.status();
    if (!measured_) return;
    const auto& prediction = reply->responses(0);
    EXPECT_TRUE(std::isfinite(prediction.mean(0) + prediction.stddev(0) + prediction.noise_stddev()));
  }

  const Client& client_;
  RandomSpace random_;
  CheckedSession session_;
  std::vector<v1::Trial> pending_;
  std::int64_t spent_ = 0;
  bool measured_ = false;
  bool imported_ = false;
};

TEST_F(Spaces, RandomCallsOnRandomSpacesKeepEveryPromise) {
  // --gtest_random_seed=N tries other spaces.
  const int first = 1000 * GTEST_FLAG_GET(random_seed);
  for (int seed = first; seed < first + 60 && !HasFailure(); ++seed) {
    RandomCampaign campaign(server.client(), seed);
    SCOPED_TRACE(campaign.spec().ShortDebugString());
    for (int call = 0; call < 30 && !HasFailure(); ++call) ASSERT_NO_THROW(campaign.Call()) << "call " << call;
  }
}

}  // namespace
}  // namespace sonde::test
