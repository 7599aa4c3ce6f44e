#include "cli/shell.h"

namespace sonde::test {
namespace {

class Simulator : public Shell {
 protected:
  // The script runs two folders below the one that holds the spec, and $1 is x.
  Outcome Launch(const std::string& options, const std::string& script, const std::string& responses = "[y]") const {
    Write("sim.yaml", "parameters: [{name: x, integer: {min: 1, max: 1000}}]\nseed: 1\nresponses: " + responses);
    Write("sim.sh", script);
    return Try("run sim.yaml " + options + " -- sh sim.sh {x}");
  }

  // The script's first words, to do `action` in the `n`th trial only.
  static std::string InTrial(int n, const std::string& action) {
    return absl::Substitute("echo >> ../../starts; if [ $$(wc -l < ../../starts) = $0 ]; then $1; fi\n", n, action);
  }

  std::size_t Starts() const { return Read("starts").size(); }
};

TEST_F(Simulator, GetsItsSettingsThreeWaysInAFolderOfItsOwn) {
  const Outcome run = Launch("-n 4 -j 2", "cat > input; echo working; echo $(($1 * 2)); echo");
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const std::vector<v1::Trial> trials = Trials("sim");
  ASSERT_EQ(trials.size(), 4);
  for (const v1::Trial& trial : trials) {
    EXPECT_EQ(trial.values().at("y"), 2 * Setting(trial, "x"));
    const std::string folder = "sim.trials/" + trial.trial_id();
    EXPECT_EQ(Read(folder + "/parameters.json"), absl::Substitute("{\"x\":$0}\n", Setting(trial, "x")));
    EXPECT_EQ(Read(folder + "/input"), Read(folder + "/parameters.json"));
    EXPECT_THAT(Read(folder + "/stdout.log"), HasSubstr("working"));
  }
}

TEST_F(Simulator, NoShellSeesALabel) {
  Write("s.yaml",
        R"({parameters: [{name: s, categorical: {labels: ["$(touch hacked); {s} a", "[b, c]"]}}], responses: [y]})");
  Sonde("run s.yaml -- sh -c", {"printf %s \"$1|$2\" > got; echo 1", "sh", "{s}", "[1, 2]"});
  ASSERT_EQ(Trials("s").size(), 2);
  for (const v1::Trial& trial : Trials("s")) {
    EXPECT_EQ(Read("s.trials/" + trial.trial_id() + "/got"), Label(trial, "s") + "|[1, 2]");
  }
}

TEST_F(Simulator, LeavesVectorsErrorBarsAndInfeasibility) {
  const Outcome run = Launch("-n 3", InTrial(1, "echo 'infeasible: diverged'; exit") + R"(
      if [ $(wc -l < ../../starts) = 2 ]; then echo 1 2 3 4; exit; fi
      echo '{"y": 1e-3, "head": [5, null, 7], "stddevs": {"y": 0.5}, "mesh": "fine"}' > result.json; echo done)",
                             "[y, {name: head, axis: {name: t, values: [0, 1, 2]}}]");
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const std::vector<v1::Trial> trials = Trials("sim");
  ASSERT_EQ(trials.size(), 3);
  EXPECT_EQ(trials[0].state(), v1::Trial::INFEASIBLE);
  EXPECT_EQ(trials[0].failure().reason(), "diverged");
  EXPECT_THAT(trials[1].series().at("head").values(), ElementsAre(2, 3, 4));
  EXPECT_EQ(trials[2].values().at("y"), 1e-3);
  EXPECT_EQ(trials[2].stddevs().at("y"), 0.5);
  EXPECT_THAT(trials[2].series().at("head").gaps(), ElementsAre(1));
  EXPECT_EQ(trials[2].metadata().at("mesh"), "fine");
}

TEST_F(Simulator, AFreeSlotRefillsWhileAnotherIsBusy) {
  const Outcome run = Launch("-n 4 -j 2 --timeout 100", R"(
      if mkdir ../../slow; then until [ $(cat ../../quick | wc -l) = 3 ]; do sleep 0.05; done
      else echo >> ../../quick; fi
      echo 1)");
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_TRUE(Trials("sim --state failed").empty());
}

TEST_F(Simulator, FiveFailuresInARowStopTheRun) {
  const Outcome run = Launch("-n 9", InTrial(5, "echo 1; exit") + "echo 7; echo no licence >&2; exit 3");
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, HasSubstr("5 failures in a row. The last: exit code 3: no licence"));
  EXPECT_EQ(Starts(), 10);
  EXPECT_EQ(Trials("sim --state failed").size(), 9);
}

TEST_F(Simulator, AResultThatMakesNoSenseIsAFailure) {
  const Outcome run = Launch("-n 1", R"(echo >> ../../starts; case $(wc -l < ../../starts) in
      1) echo nan;; 2) echo '{"Y": 1}';; 3) echo 1,5;; 4) echo '{"y": 1, "stddevs": {"y": -1}}';; *) echo y=2;; esac)");
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_EQ(Trials("sim --state failed").size(), 4);
  EXPECT_THAT(run.out, AllOf(HasSubstr("finite"), HasSubstr("no value for y"), HasSubstr("y=2")));
}

TEST_F(Simulator, ATimeoutEndsTheProgramAndItsChildren) {
  const Outcome run = Launch("-n 1 --timeout 2", InTrial(1, "flock ../../held sleep 1000") + "flock ../../held echo 1");
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_THAT(Trials("sim").front().failure().reason(), HasSubstr("timed out"));
}

TEST_F(Simulator, TrialsNeverShareAnOutputFileUnnoticed) {
  Launch("-n 0", "echo $1 > $2; cat $2");
  Write("out.dat", "left from a test by hand");
  std::filesystem::last_write_time(folder_ / "out.dat",
                                   std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  const std::string run = "run sim -n 2 -j 2 -- sh sim.sh {x} out.dat";
  EXPECT_THAT(Refusal(run), HasSubstr("out.dat changed while trials shared it"));
  EXPECT_EQ(Trials("sim --state pending").size(), 2);
  std::filesystem::remove(folder_ / "out.dat");
  Sonde(run);
  for (const v1::Trial& trial : Trials("sim")) EXPECT_EQ(trial.values().at("y"), Setting(trial, "x"));
}

TEST_F(Simulator, AMissingProgramIsAnErrorAtOnce) {
  Launch("-n 1", "echo 1");
  EXPECT_THAT(Refusal("run sim -n 1 -- ./absent"), HasSubstr("cannot run \"./absent\""));
  EXPECT_TRUE(Trials("sim --state failed").empty());
}

TEST_F(Simulator, AfterCtrlCAnUnfinishedTrialRunsAgain) {
  const std::string script = InTrial(2, "echo 99; kill -INT $PPID; sleep 1000") + "echo 1";
  EXPECT_EQ(Launch("-n 3", script).exit_code, 130);
  ASSERT_EQ(Trials("sim --state pending").size(), 1);
  EXPECT_EQ(Launch("-n 1", script).exit_code, 0);
  ASSERT_EQ(Trials("sim").size(), 2);
  EXPECT_EQ(Trials("sim").back().values().at("y"), 1);
}

TEST_F(Simulator, AfterCtrlCAFinishedResultIsCollected) {
  const std::string script = InTrial(1, "echo 42 > result.json; kill -INT $PPID; sleep 1000") + "echo 1";
  EXPECT_EQ(Launch("-n 1", script).exit_code, 130);
  EXPECT_EQ(Launch("-n 1", script).exit_code, 0);
  EXPECT_EQ(Starts(), 1);
  EXPECT_EQ(Trials("sim").front().values().at("y"), 42);
}

TEST_F(Simulator, AProgramThatOutlivesTheRunIsAwaited) {
  const std::string script = InTrial(1, "kill -KILL $PPID; sleep 1; echo 42 > result.json; exit") + "echo 1";
  EXPECT_NE(Launch("-n 1", script).exit_code, 0);
  EXPECT_EQ(Launch("-n 1", script).exit_code, 0);
  EXPECT_EQ(Starts(), 1);
  EXPECT_EQ(Trials("sim").front().values().at("y"), 42);
}

TEST_F(Simulator, StopsOnceTheTargetErrorIsMet) {
  const Outcome run = Launch("-n 60", "echo $1", "[{name: y, target_error: 100}]");
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_LT(Trials("sim").size(), 60);
}

}  // namespace
}  // namespace sonde::test
