#include <set>

#include "cli/shell.h"

namespace sonde::test {
namespace {

class ByHand : public Shell {
 protected:
  void SetUp() override {
    Write("lab.yaml", R"(
parameters:
  - {name: x, continuous: {min: 0, max: 10}}
  - {name: solvent, categorical: {labels: ["1,4-dioxane", "7"]}}
responses: [y]
seed: 1
)");
    Sonde("create lab.yaml");
  }

  std::string Suggest() const { return Reply<v1::SuggestNextResponse>("suggest lab").trials(0).trial_id(); }
};

TEST_F(ByHand, LearnsALine) {
  const auto batch = Reply<v1::SuggestNextResponse>("suggest lab -n 6 --fix solvent=7");
  ASSERT_EQ(batch.trials_size(), 6);
  for (const v1::Trial& trial : batch.trials()) {
    EXPECT_EQ(Label(trial, "solvent"), "7");
    Sonde("report lab " + trial.trial_id() + " y=" + std::to_string(-2 * Setting(trial, "x")));
  }
  EXPECT_NEAR(Reply<v1::GetPosteriorResponse>("predict lab x=5 solvent=7").responses(0).mean(0), -10, 0.5);
  Write("points.csv", "solvent,x\n7,4\n7,6\n");
  EXPECT_THAT(Reply<v1::GetPosteriorResponse>("predict lab points.csv").responses(0).mean(),
              ElementsAre(::testing::DoubleNear(-8, 0.5), ::testing::DoubleNear(-12, 0.5)));
  EXPECT_THAT(Sonde("predict lab points.csv -o -"), HasSubstr("y_mean"));
  EXPECT_THAT(Sonde("show lab"), HasSubstr("6 completed, 0 pending"));
}

TEST_F(ByHand, SuggestsPlatesAndResumesThem) {
  const auto plate = Reply<v1::SuggestNextResponse>(
      "suggest lab -n 4 --replicates 1 --client oven --lease 2d --control solvent=1,4-dioxane,x=0 --sheet plate.csv");
  std::multiset<v1::Explanation::Source> sources;
  for (const v1::Trial& trial : plate.trials()) {
    sources.insert(trial.explanation().source());
    if (trial.explanation().source() == v1::Explanation::CONTROL) {
      EXPECT_EQ(Label(trial, "solvent"), "1,4-dioxane");
    }
    EXPECT_NEAR(trial.expire_time().seconds() - trial.create_time().seconds(), 2 * 86'400, 60);
  }
  EXPECT_EQ(sources.count(v1::Explanation::CONTROL), 1);
  EXPECT_EQ(sources.count(v1::Explanation::REPLICATE), 1);
  EXPECT_THAT(Read("plate.csv"), HasSubstr("\"1,4-dioxane\""));
  EXPECT_THAT(Refusal("suggest lab --sheet plate.csv"), HasSubstr("may hold results"));
  EXPECT_THAT(Refusal("suggest lab --sheet nowhere/plate.csv"), HasSubstr("cannot write"));
  EXPECT_TRUE(Reply<v1::SuggestNextResponse>("suggest lab --client oven --resume").trials(0).resumed());
  EXPECT_EQ(Trials("lab").size(), 4);

  const auto shared = Reply<v1::SuggestNextResponse>("suggest lab -n 2 --share x");
  EXPECT_EQ(Setting(shared.trials(0), "x"), Setting(shared.trials(1), "x"));
}

TEST_F(ByHand, CorrectsATypoAndKeepsTheHistory) {
  const std::string id = Suggest();
  Sonde("report lab " + id + " y=950 x=3 --stddev y=0.5 --meta barcode=A=1");
  EXPECT_THAT(Refusal("report lab " + id + " y=9.5"), HasSubstr("`sonde amend`"));
  const auto trial = Reply<v1::Trial>("amend lab 1 y=9.5 --reason typo");
  EXPECT_EQ(trial.values().at("y"), 9.5);
  EXPECT_EQ(Setting(trial, "x"), 3);
  EXPECT_EQ(trial.metadata().at("barcode"), "A=1");
  EXPECT_TRUE(Reply<v1::Trial>("amend lab " + id + " --exclude").excluded());
  EXPECT_THAT(Sonde("history lab " + id), AllOf(HasSubstr("950 ± 0.5"), HasSubstr("typo"), HasSubstr("excluded")));
}

TEST_F(ByHand, FailsAbandonsBacksUpAndDeletes) {
  Sonde("report lab " + Suggest() + " --infeasible --reason cracked");
  Sonde("report lab " + Suggest() + " --failed");
  Sonde("abandon lab " + Suggest());
  Sonde("report lab x=1 solvent=7 y=2");
  for (const std::string state : {"infeasible", "failed", "abandoned", "completed"}) {
    EXPECT_EQ(Trials("lab --state " + state).size(), 1) << state;
  }
  const std::string backup = Reply<v1::BackupStoreResponse>("backup").path();
  EXPECT_THAT(Refusal("delete lab"), HasSubstr("--force"));
  Sonde("delete lab --force");
  EXPECT_THAT(Sonde("list"), HasSubstr("no sessions"));
  EXPECT_EQ(Trials("lab --store " + backup).size(), 4);
}

TEST_F(ByHand, RefusesWhatItCannotReadAndStoresNothing) {
  EXPECT_THAT(Refusal("report lab x=1 solvent=7 y=1,5"), HasSubstr("y is \"1,5\", but must be a finite number"));
  EXPECT_THAT(Refusal("report lab x=1 solvent=7 y=nan"), HasSubstr("finite"));
  EXPECT_THAT(Refusal("report lab x=1 solvent=7 y=1 y=2"), HasSubstr("twice"));
  EXPECT_THAT(Refusal("suggest lab -n -1"), HasSubstr("whole number"));
  EXPECT_THAT(Refusal("suggest lab --fix z=1"), HasSubstr("they are x, solvent"));
  EXPECT_THAT(Refusal("suggest lab --lease soon"), HasSubstr("90s"));
  EXPECT_THAT(Refusal("predict lab x=1"), HasSubstr("solvent"));
  EXPECT_THAT(Refusal("sugest lab"), HasSubstr("sugest"));
  EXPECT_TRUE(Trials("lab").empty());
}

TEST_F(ByHand, TextCannotDriveTheTerminal) {
  Sonde("report lab x=1 solvent=7 --failed --reason", {"\x1b[2J\nevil"});
  EXPECT_THAT(Sonde("trials lab"), AllOf(HasSubstr("\\x1b[2J\\nevil"), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(Trials("lab").front().failure().reason(), "\x1b[2J\nevil");
}

TEST_F(ByHand, WorksBesideAServerAndNeverInPlaceOfOne) {
  ServerProcess server({"--store=" + folder_ / "data/sonde/sonde.db"});
  const std::string remote = "--server " + server.address();
  const std::string id = Reply<v1::SuggestNextResponse>("suggest lab " + remote).trials(0).trial_id();
  Sonde("report lab " + id + " y=1");
  EXPECT_EQ(Trials("lab " + remote).front().state(), v1::Trial::COMPLETED);
  server.Kill();
  EXPECT_THAT(Refusal("suggest lab " + remote), HasSubstr("cannot reach the server at " + server.address()));
  EXPECT_EQ(Trials("lab").size(), 1);
}

}  // namespace
}  // namespace sonde::test
