// Spreadsheets in and out, through the real command line.
#include <cmath>
#include <fstream>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "harness/processes.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kOldRuns[] = "kelvin,solvent,yield,purity\n300,THF,9.5,90\n400,DMF,0,80\n400,DMF,0,80\n500,THF,950,\n";

class Spreadsheet : public testing::Test {
 protected:
  void SetUp() override {
    Save("lab.yaml", R"(
      parameters:
        - {name: kelvin, continuous: {min: 300, max: 900}}
        - {name: solvent, categorical: {labels: [THF, DMF]}}
      responses: [yield, purity]
      seed: 1)");
    Succeed({"create", "lab.yaml"});
  }

  void Save(const std::string& name, const std::string& text) const { std::ofstream(folder_ / name) << text; }

  static std::string TextOf(const std::string& path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  Outcome Sonde(std::vector<std::string> arguments, const std::string& store = "sonde.db") const {
    arguments.insert(arguments.begin(), {Program("sonde"), "--store=" + store});
    return RunProgram(arguments, folder_.path());
  }

  // All that it printed.
  std::string Succeed(const std::vector<std::string>& arguments) const {
    const Outcome outcome = Sonde(arguments);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return outcome.err + outcome.out;
  }

  std::string Refusal(const std::vector<std::string>& arguments) const {
    const Outcome outcome = Sonde(arguments);
    EXPECT_EQ(outcome.exit_code, 1) << outcome.out;
    return outcome.err;
  }

  std::string Import(const std::string& text, const std::string& name = "old.csv") const {
    Save(name, text);
    return Succeed({"import", "lab", name});
  }

  v1::ListTrialsResponse Trials(const std::string& session = "lab") const {
    return Json("$0", Sonde({"--json", "trials", session}).out);
  }

  // Each trial as "KELVIN SOLVENT YIELD PURITY STATE".
  std::vector<std::string> Contents(const std::string& session = "lab") const {
    const v1::ListTrialsResponse all = Trials(session);
    std::vector<std::string> lines;
    for (const v1::Trial& trial : all.trials()) {
      const auto value = [&](const char* name) {
        return trial.values().contains(name) ? absl::StrCat(trial.values().at(name)) : "-";
      };
      const auto& point = trial.point().fields();
      lines.push_back(absl::StrCat(point.at("kelvin").number_value(), " ", point.at("solvent").string_value(), " ",
                                   value("yield"), " ", value("purity"), " ", v1::Trial::State_Name(trial.state())));
    }
    return lines;
  }

  using Cells = std::vector<std::vector<std::string>>;
  enum SheetColumn { kId, kKelvin, kSolvent, kYield, kPurity, kState, kReason };

  Cells RunSheet(int count) const {
    Succeed({"suggest", "lab", "-n", std::to_string(count), "--sheet", "plate.csv"});
    const std::string text = TextOf(folder_ / "plate.csv");
    Cells cells;
    for (const auto line : absl::StrSplit(text, '\n', absl::SkipEmpty())) cells.push_back(absl::StrSplit(line, ','));
    return cells;
  }

  static std::string Joined(const Cells& cells) {
    std::string text;
    for (const auto& row : cells) text += absl::StrJoin(row, ",") + "\n";
    return text;
  }

  TempDir folder_;
};

TEST_F(Spreadsheet, TheSameFileWithThreeMoreRowsAddsThree) {
  EXPECT_THAT(Import(kOldRuns), HasSubstr("Imported 4 new results."));
  EXPECT_THAT(Import(absl::StrCat(kOldRuns, "400,DMF,0,80\n300,THF,9.7,90\n600,DMF,3,70\n")),
              AllOf(HasSubstr("Imported 3 new results"), HasSubstr("Skipped rows 2-5: already in the session")));
  EXPECT_THAT(Contents(), ElementsAre("300 THF 9.5 90 COMPLETED", "400 DMF 0 80 COMPLETED", "400 DMF 0 80 COMPLETED",
                                      "500 THF 950 - COMPLETED", "400 DMF 0 80 COMPLETED", "300 THF 9.7 90 COMPLETED",
                                      "600 DMF 3 70 COMPLETED"));
}

TEST_F(Spreadsheet, ASortedRoundedAndRenamedCopyAddsNothing) {
  Import("kelvin,solvent,yield\n312.345678901234,THF,0.0000123456789012\n400,DMF,0.8563890000000001\n");
  EXPECT_THAT(Import("Yield;Solvent;Kelvin\n0,856389;dmf;400\n1,23457E-05;thf;312,3456789\n", "copy.csv"),
              HasSubstr("Imported 0 new results. The session had 2"));
}

TEST_F(Spreadsheet, AnotherFilesReplicatesAreKept) {
  Import(kOldRuns);
  EXPECT_THAT(Import("kelvin,solvent,yield,purity\n300,THF,9.6,91\n", "tuesday.csv"), HasSubstr("Imported 1 new"));
  EXPECT_THAT(Succeed({"import", "lab", "tuesday.csv", "--all-new"}), HasSubstr("Imported 1 new"));
  EXPECT_EQ(Contents().size(), 6);
}

TEST_F(Spreadsheet, ACompletedRowCompletesItsTrial) {
  Import(kOldRuns);
  std::string text = kOldRuns;
  EXPECT_THAT(Import(text.insert(text.size() - 1, "77")), HasSubstr("Imported 0 new results, and amended 1"));
  EXPECT_THAT(Contents(), ElementsAre(testing::_, testing::_, testing::_, "500 THF 950 77 COMPLETED"));
}

TEST_F(Spreadsheet, ACorrectedRowIsNotTakenForAReplicate) {
  Import(kOldRuns);
  const std::vector<std::string> before = Contents();
  Save("v2.csv",
       "kelvin,solvent,yield,purity\n350,THF,9.5,90\n400,DMF,0,80\n400,DMF,0,80\n500,THF,9.5,\n700,DMF,1,1\n");
  EXPECT_THAT(Refusal({"import", "lab", "v2.csv"}),
              AllOf(HasSubstr(R"(row 5: "yield" is 9.5, and was 950)"),
                    HasSubstr(R"(row 2: "kelvin" is 350, and was 300)"), HasSubstr("--changed=amend")));
  EXPECT_THAT(Succeed({"import", "lab", "v2.csv", "--changed=add", "--dry-run"}), HasSubstr("Would import 3 new"));
  EXPECT_EQ(Contents(), before);

  Succeed({"import", "lab", "v2.csv", "--changed=amend"});
  EXPECT_THAT(Contents(), ElementsAre("350 THF 9.5 90 COMPLETED", before[1], before[2], "500 THF 9.5 - COMPLETED",
                                      "700 DMF 1 1 COMPLETED"));
  EXPECT_THAT(Succeed({"history", "lab", Trials().trials(3).trial_id()}), AllOf(HasSubstr("950"), HasSubstr("v2.csv")));
  EXPECT_THAT(Succeed({"import", "lab", "v2.csv"}), HasSubstr("Imported 0 new results. The session had 5"));
}

TEST_F(Spreadsheet, ATypoThatWasAmendedDoesNotComeBack) {
  Import(kOldRuns);
  Succeed({"amend", "lab", Trials().trials(3).trial_id(), "yield=9.5"});
  EXPECT_THAT(Import(kOldRuns),
              AllOf(HasSubstr("Imported 0 new"), HasSubstr("corrections made in the session to row 5")));
  EXPECT_EQ(Contents().back(), "500 THF 9.5 - COMPLETED");
}

TEST_F(Spreadsheet, ATypoOnARunSheetDoesNotComeBackButALaterCorrectionCounts) {
  Cells sheet = RunSheet(2);
  sheet[1][kYield] = "950";
  sheet[1][kPurity] = "90";
  Import(Joined(sheet), "plate.csv");
  Succeed({"amend", "lab", sheet[1][kId], "yield=9.5"});
  sheet[2][kYield] = sheet[2][kPurity] = "1";
  Save("plate.csv", Joined(sheet));
  Succeed({"import", "lab", "plate.csv", "--changed=amend"});
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr(" 9.5 90 "), HasSubstr(" 1 1 ")));

  for (const char* purity : {"91", "90"}) {
    sheet[1][kPurity] = purity;
    Save("plate.csv", Joined(sheet));
    Succeed({"import", "lab", "plate.csv", "--changed=amend"});
    EXPECT_THAT(Contents()[0], HasSubstr(absl::StrCat(" 9.5 ", purity, " ")));
  }
}

TEST_F(Spreadsheet, EditsThatAreNotAppliedAreMentioned) {
  Cells sheet = RunSheet(2);
  Succeed({"report", "lab", sheet[1][kId], "yield=5", "kelvin=555"});
  Succeed({"report", "lab", sheet[2][kId], "yield=6", "purity=6"});
  sheet[1][kPurity] = "90";
  EXPECT_THAT(Import(Joined(sheet), "plate.csv"),
              AllOf(HasSubstr("Kept the settings really used in row 2"), HasSubstr("empty cells of rows 2-3")));
  EXPECT_THAT(Contents(), ElementsAre(AllOf(HasSubstr("555 "), HasSubstr(" 5 90 ")), HasSubstr(" 6 6 ")));

  Succeed({"amend", "lab", sheet[2][kId], "--exclude"});
  EXPECT_THAT(Import("trial_id,yield,trial_excluded\n" + sheet[2][kId] + ",6,no\n"),
              HasSubstr("Passed over trial_excluded in row 2"));
  Succeed({"import", "lab", "old.csv", "--changed=amend"});
  EXPECT_FALSE(Trials().trials(1).excluded());
}

TEST_F(Spreadsheet, SettingsCopiedByHandStillNameTheirTrials) {
  Cells sheet = RunSheet(2);
  std::string notebook = "kelvin,solvent,yield,purity\n";
  for (const int row : {1, 2}) {
    absl::StrAppend(&notebook, std::round(std::stod(sheet[row][kKelvin])), ",", sheet[row][kSolvent], ",", row, ",9\n");
  }
  sheet[1][kYield] = "1";
  sheet[1][kPurity] = "9";
  Import(Joined(sheet), "plate.csv");
  EXPECT_THAT(Import(notebook), HasSubstr("Imported 1 new result. The session had 1"));
  EXPECT_THAT(Import(notebook), HasSubstr("Imported 0 new results"));
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr(" 1 9 COMPLETED"), HasSubstr(" 2 9 COMPLETED")));
}

TEST_F(Spreadsheet, AFurtherRunIsAddedOnce) {
  Cells sheet = RunSheet(1);
  sheet[1][kYield] = sheet[1][kPurity] = "5";
  Import(Joined(sheet), "plate.csv");
  sheet[1][kYield] = "6";
  Save("plate.csv", Joined(sheet));
  for (int i = 0; i < 2; ++i) Succeed({"import", "lab", "plate.csv", "--changed=add"});
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr(" 5 5 "), HasSubstr(" 6 5 ")));
}

TEST_F(Spreadsheet, ARowThatMayBeAPendingControlIsNotSkipped) {
  Import(kOldRuns);
  Succeed({"suggest", "lab", "--control", "kelvin=300,solvent=THF"});
  Save("tuesday.csv", "kelvin,solvent,yield,purity\n300,THF,9.5,90\n");
  EXPECT_THAT(Refusal({"import", "lab", "tuesday.csv"}), HasSubstr("could be the result of pending trial 5-"));
  EXPECT_THAT(Import(kOldRuns), HasSubstr("Imported 0 new"));
  Succeed({"import", "lab", "tuesday.csv", "--all-new"});
  EXPECT_EQ(Contents().at(4), "300 THF 9.5 90 COMPLETED");
}

TEST_F(Spreadsheet, AnExclusionAndARunThatFailedHalfwaySurviveAnExport) {
  Cells sheet = RunSheet(2);
  sheet[1][kYield] = sheet[2][kYield] = sheet[2][kPurity] = "5";
  Import(Joined(sheet), "plate.csv");
  sheet[1][kState] = "infeasible";
  Import(Joined(sheet), "plate.csv");
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr(" 5 - INFEASIBLE"), HasSubstr(" 5 5 COMPLETED")));
  Succeed({"export", "lab", "out.csv"});
  Succeed({"create", "lab.yaml", "--session", "copy"});
  Succeed({"import", "copy", "out.csv"});
  EXPECT_EQ(Contents("copy"), Contents());

  Import("trial_id,yield,purity,trial_excluded\n" + sheet[2][kId] + ",5,5,yes\n");
  EXPECT_FALSE(Trials().trials(1).excluded());
  Succeed({"import", "lab", "old.csv", "--changed=amend"});
  EXPECT_TRUE(Trials().trials(1).excluded());
}

TEST_F(Spreadsheet, NamesThatAreAlsoOurHeadingsSurviveAnExport) {
  Save("own.yaml", "parameters: [{name: trial_id, integer: {min: 1, max: 9}}]\nresponses: [y, y_stddev]");
  Succeed({"create", "own.yaml"});
  Save("own.csv", "trial_id,y,y_sd,y_stddev\n4,1,0.5,7\n");
  Succeed({"import", "own", "own.csv"});
  Succeed({"export", "own", "out.csv"});
  EXPECT_THAT(TextOf(folder_ / "out.csv"), HasSubstr("sonde_trial_id,trial_id,y,y_stdev,y_stddev,"));
  EXPECT_THAT(Succeed({"import", "own", "out.csv"}), HasSubstr("Imported 0 new results. The session had 1"));
}

TEST_F(Spreadsheet, AFileAsExcelSavesItEqualsTheCleanOne) {
  Import(kOldRuns);
  Succeed({"create", "lab.yaml", "--session", "messy"});
  Save("messy.csv",
       "\ufeffScreening, March;;;;\r\n;;;;\r\nNotes; Kelvin ;SOLVENT;Yield;Purity\r\nok;300;thf;9,5;90\r\n;;;;\r\n"
       ";400; DMF;0;80\r\n\"a;b\";400;Dmf;0,0;80\r\n;500;THF;950;\r\n");
  Succeed({"import", "messy", "messy.csv"});
  EXPECT_EQ(Contents("messy"), Contents());
}

TEST_F(Spreadsheet, OneBadCellImportsNothing) {
  Save("old.csv", absl::StrCat(kOldRuns, "\n600,THF,5,\"1,250\"\n"));
  EXPECT_THAT(Refusal({"import", "lab", "old.csv"}), HasSubstr("old.csv, row 7, column D"));
  EXPECT_THAT(Contents(), testing::IsEmpty());
  Succeed({"import", "lab", "old.csv", "--decimal=."});
  EXPECT_EQ(Contents().back(), "600 THF 5 1250 COMPLETED");
}

TEST_F(Spreadsheet, ARunSheetComesBackInTwoHalves) {
  Cells sheet = RunSheet(6);
  ASSERT_EQ(sheet.size(), 7);
  sheet[1][kYield] = sheet[1][kPurity] = sheet[2][kYield] = "5";
  sheet[1][kKelvin] = "312";
  sheet[3][kYield] = "infeasible";
  sheet[3][kReason] = "cracked";
  sheet[4][kYield] = sheet[4][kPurity] = "lost";
  EXPECT_THAT(Import(Joined(sheet), "plate.csv"), AllOf(HasSubstr("Imported 4 new"), HasSubstr("rows 6-7: no result")));
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr("5 5 COMPLETED"), HasSubstr("5 - PENDING"), HasSubstr("INFEASIBLE"),
                                      HasSubstr("FAILED"), HasSubstr("PENDING"), HasSubstr("PENDING")));

  sheet[2][kPurity] = sheet[5][kYield] = "6";
  sheet[5][kPurity] = "NA";
  sheet[6][kState] = "failed";
  EXPECT_THAT(Import(Joined(sheet), "plate.csv"), HasSubstr("Imported 3 new results. The session had 3"));
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr("312 "), HasSubstr("5 6 COMPLETED"), HasSubstr("INFEASIBLE"),
                                      HasSubstr("FAILED"), HasSubstr("6 - COMPLETED"), HasSubstr("FAILED")));
  const v1::ListTrialsResponse all = Trials();
  EXPECT_TRUE(all.trials(0).has_suggested_point());
  EXPECT_FALSE(all.trials(1).has_suggested_point());
  EXPECT_EQ(all.trials(2).failure().reason(), "cracked");
  EXPECT_THAT(Import(Joined(sheet), "plate.csv"), HasSubstr("Imported 0 new results. The session had 6"));
}

TEST_F(Spreadsheet, OneLostWellLeavesTheOther95) {
  Cells sheet = RunSheet(96);
  for (int row = 1; row <= 96; ++row) sheet[row][kYield] = sheet[row][kPurity] = row == 40 ? "lost" : "1";
  Import(Joined(sheet), "plate.csv");
  EXPECT_THAT(Contents(), testing::Contains(HasSubstr("1 1 COMPLETED")).Times(95));
}

TEST_F(Spreadsheet, ARunSheetWithoutItsIdsStillClosesItsTrials) {
  Cells sheet = RunSheet(2);
  sheet[1][kYield] = sheet[1][kPurity] = sheet[2][kYield] = sheet[2][kPurity] = "5";
  sheet[1][kId] = sheet[2][kId] = "";
  Import(Joined(sheet), "plate.csv");
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr("5 5 COMPLETED"), HasSubstr("5 5 COMPLETED")));
  sheet[2][kYield] = "6";
  Save("plate.csv", Joined(sheet));
  EXPECT_THAT(Refusal({"import", "lab", "plate.csv"}), HasSubstr("is 6, and was 5"));
}

TEST_F(Spreadsheet, ARunSheetThatContradictsItselfIsRefused) {
  const std::string id = RunSheet(1)[1][kId];
  for (const auto& [rows, problem] :
       {std::pair<std::string, std::string>("$0,1,,\n$0,2,,\n", "row 3: an earlier row is"),
        {"$0,1,2,infeasible\n", "row 2: it has all its values, and is"},
        {"$0,1,,\nB7,1,,\n", "row 3: the session has no trial \"B7\""}}) {
    Save("plate.csv", "trial_id,yield,purity,trial_state\n" + absl::Substitute(rows, id));
    EXPECT_THAT(Refusal({"import", "lab", "plate.csv"}), HasSubstr(problem));
  }
  EXPECT_THAT(Contents(), ElementsAre(HasSubstr("- - PENDING")));
}

TEST_F(Spreadsheet, TextThatLooksLikeCodeSurvivesExportThenImport) {
  Save("odd.yaml", R"(
    parameters: [{name: "=name", categorical: {labels: ["=1+1", "<b>x</b>", "'; --"]}}]
    responses: [{name: head, axis: {name: days, values: [0.5, 2]}}])");
  Save("odd.csv",
       "=name,head[0.5],head[2],head[2]_stddev,metadata.who,failure_reason\n"
       "=1+1,1,2,0.25,@me,\n<b>x</b>,,-3,,,\n'; --,infeasible,,,,=A1\n");
  Succeed({"create", "odd.yaml"});
  Succeed({"import", "odd", "odd.csv"});
  Succeed({"export", "odd", "out.csv"});
  EXPECT_THAT(TextOf(folder_ / "out.csv"),
              AllOf(HasSubstr(",'=name,"), HasSubstr(",'=1+1,1,2,0.25,"), HasSubstr(",<b>x</b>,NA,-3,"),
                    HasSubstr(",'@me,"), HasSubstr(",'=A1,")));
  EXPECT_THAT(Succeed({"import", "odd", "out.csv"}), HasSubstr("Imported 0 new results. The session had 3"));

  Succeed({"create", "odd.yaml", "--session", "copy"});
  EXPECT_THAT(Succeed({"import", "copy", "out.csv"}), HasSubstr("Imported 3 new"));
  const v1::ListTrialsResponse copy = Trials("copy");
  ASSERT_EQ(copy.trials_size(), 3);
  EXPECT_EQ(copy.trials(0).point().fields().at("=name").string_value(), "=1+1");
  EXPECT_EQ(copy.trials(0).metadata().at("who"), "@me");
  EXPECT_EQ(copy.trials(0).stddevs().at("head[2]"), 0.25);
  EXPECT_THAT(copy.trials(1).series().at("head").gaps(), ElementsAre(0));
  EXPECT_EQ(copy.trials(2).point().fields().at("=name").string_value(), "'; --");
  EXPECT_EQ(copy.trials(2).failure().reason(), "=A1");
}

TEST_F(Spreadsheet, AWholeSessionMovesToAnotherStore) {
  Import(kOldRuns);
  Succeed({"suggest", "lab"});
  Succeed({"export", "lab", "lab.sonde", "--whole"});
  EXPECT_THAT(Refusal({"export", "lab", "old.csv"}), HasSubstr("old.csv exists"));
  EXPECT_THAT(Sonde({"import", "lab", "lab.sonde", "--whole"}, "other.db").out, HasSubstr("4 completed trials"));
  EXPECT_EQ(Sonde({"export", "lab"}, "other.db").out, Sonde({"export", "lab"}).out);
  EXPECT_THAT(Sonde({"import", "lab", "old.csv"}, "other.db").out, HasSubstr("Imported 0 new"));
}

TEST_F(Spreadsheet, ADraftedSpecTakesItsOwnFile) {
  Save("inks.csv",
       "Sample,A (%),\"B, dry\",dose: mg,kind,Gloss [GU]\n"
       "s1,33.3,66.6,1e-7,null,1\ns2,50,50,1e-5,NO,2\ns3,0,100,1e-3,\"a, [b]\",3\ns4,80,20.1,1e-6,7?,4\n");
  EXPECT_THAT(Succeed({"init", "inks.csv", "--minimize", "gloss [gu]", "-o", "inks.yaml"}), HasSubstr("a mixture"));
  const v1::Session session = Json("$0", Sonde({"--json", "create", "inks.yaml"}).out);
  ASSERT_EQ(session.spec().parameters_size(), 4);
  EXPECT_TRUE(session.spec().parameters(2).continuous().log());
  EXPECT_THAT(session.spec().parameters(3).categorical().labels(), ElementsAre("null", "NO", "a, [b]", "7?"));
  EXPECT_TRUE(session.spec().responses(0).goal().has_minimize());
  EXPECT_THAT(Succeed({"import", "inks", "inks.csv"}), HasSubstr("Imported 4 new"));

  const v1::SuggestNextResponse next = Json("$0", Sonde({"--json", "suggest", "inks"}).out);
  const auto& point = next.trials(0).point().fields();
  EXPECT_NEAR(point.at("A (%)").number_value() + point.at("B, dry").number_value(), 100, 1e-9);
}

TEST_F(Spreadsheet, TheTutorialRunsAsWritten) {
  const std::string page = TextOf(SourceDir() + "/docs/tutorial.md");
  std::string script;
  bool in_block = false;
  for (const auto line : absl::StrSplit(page, '\n')) {
    in_block = in_block && line != "```";
    if (in_block) absl::StrAppend(&script, line, "\n");
    in_block = in_block || line == "```sh";
  }
  const std::string programs = std::filesystem::path(Program("sonde")).parent_path();
  const Outcome outcome = RunProgram({"/bin/bash", "-euo", "pipefail", "-c", "PATH=$0:$PATH\n" + script, programs},
                                     folder_.path(), {"SONDE_STORE=sonde.db"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;

  const v1::Session session = Json("$0", Sonde({"--json", "show", "enzyme"}).out);
  EXPECT_EQ(session.counts().completed() + session.counts().infeasible(), session.spec().budget());
  EXPECT_EQ(session.counts().pending(), 0);
  const v1::GetBestResponse best = Json("$0", Sonde({"--json", "best", "enzyme"}).out);
  EXPECT_GT(best.measured().mean().at("activity"), 90);  // of 100, where the old file's best is 45
  EXPECT_EQ(best.measured().point().fields().at("stabiliser").string_value(), "trehalose");
}

}  // namespace
}  // namespace sonde::test
