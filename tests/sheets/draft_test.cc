#include <fmt/format.h>

#include "sheets/fixtures.h"

namespace sonde::sheets {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// One line for each parameter, constraint and response.
std::vector<std::string> Draft(const std::string& text, const DraftOptions& options = {}) {
  const auto spec = DraftSpec(SheetOf(text), options);
  if (!spec.ok()) return {std::string(spec.status().message())};
  std::vector<std::string> lines;
  for (const v1::Parameter& parameter : spec->parameters()) lines.push_back(parameter.ShortDebugString());
  for (const v1::Constraint& constraint : spec->constraints()) {
    std::vector<std::string> names;
    for (const auto& [name, coefficient] : constraint.coefficients()) names.push_back(name);
    std::ranges::sort(names);
    lines.push_back(fmt::format("{} = {}", fmt::join(names, " + "), constraint.max()));
  }
  for (const v1::Response& response : spec->responses()) lines.push_back("-> " + response.name());
  return lines;
}

TEST(DraftSpec, RecognisesEachKindOfColumn) {
  EXPECT_THAT(
      Draft("Coatings;;;\n;;;\n"
            "k;Code;Date;mbar;layers;hours;gas;rpm;hardness;hardness_sd;Notes\n"
            "7;A1;3 May;0,001;1;0,5;Argon;300;5,5;0,1;\n"
            "8;A2;3 May;0,01;4;60;argon ;300;lost;;fell\n"
            "9;B1;4 May;0,1;2;45,5;Co;300;6;0,1;\n"
            "10;B2;4 May;1;2;20;CO;300;failed;;\n"
            "11;C1;4 May;0,03;8;80;Co;300;7;0,2;\n"
            "Mean;;;;;;;;6,2;;\n"),
      ElementsAre(R"(name: "mbar" continuous { min: 0.001 max: 1 log: true })",
                  R"(name: "layers" integer { min: 1 max: 8 })", R"(name: "hours" continuous { min: 0.5 max: 80 })",
                  R"(name: "gas" categorical { labels: "Argon" labels: "Co" labels: "CO" })", "-> hardness"));
}

TEST(DraftSpec, NeverTakesQuantitiesForLabels) {
  for (const char* text : {"m,y\n1e-3 M,1\n1e-4 M,2\n1e-3 M,3\n", "m,y\n5mg,1\n10mg,2\n5mg,3\n",
                           "m,y\n<0.1,1\n<0.1,2\n4,3\n", "m,y\n1±0.2,1\n1±0.2,2\n4,3\n"}) {
    EXPECT_THAT(Draft(text), ElementsAre(HasSubstr("is not a number"))) << text;
  }
  EXPECT_THAT(Draft("m,y\n304L,1\n316L,2\n316L,3\n"), ElementsAre(HasSubstr("categorical"), "-> y"));
  EXPECT_THAT(Draft("m,y\n2-propanol,1\n1-butanol,2\n1-butanol,3\n"), ElementsAre(HasSubstr("categorical"), "-> y"));
}

TEST(DraftSpec, FindsMixturesThatAreRoundedOrApart) {
  const std::string text =
      "a,trace,b,p,c,q,y\n33.3,0.001,33.3,1,33.3,4,1\n50,0.002,50,2,0,3,2\n10,0.004,20.1,5,70,0,3\n0,0.003,5,2,95,3,"
      "4\n";
  EXPECT_THAT(Draft(text), testing::IsSupersetOf({"a + b + c = 100", "p + q = 5"}));
  EXPECT_EQ(Draft(text, {.mixtures = false}).size(), 7);
}

TEST(DraftSpec, KeepsATraceIngredientInItsMixture) {
  EXPECT_THAT(Draft("a,b,c,y\n0.5,0.499,0.001,1\n0.2,0.798,0.002,2\n0.9,0.096,0.004,3\n0.3,0.7,0,4\n"),
              testing::Contains("a + b + c = 1"));
}

TEST(DraftSpec, KeepsAColumnOfDistinctLabelsIfNothingElseVaries) {
  EXPECT_THAT(Draft("ligand,y\nA,1\nB,2\nC,3\nD,4\nE,5\n"), ElementsAre(HasSubstr("categorical"), "-> y"));
}

TEST(DraftSpec, DoesNotTurnATypoIntoALabel) {
  const std::string text = "x,y\n1,1\n2O,2\n3,3\n";
  EXPECT_THAT(Draft(text), ElementsAre(HasSubstr(R"(row 3, column A ("x"): "2O" is not a number)")));
  EXPECT_THAT(Draft(text, {.labels = {"x"}}), ElementsAre(HasSubstr(R"(labels: "2O")"), "-> y"));
}

TEST(DraftSpec, DoesNotTurnQuantitiesWithUnitsIntoLabels) {
  EXPECT_THAT(Draft("x,y\n1 mg,1\n2 mg,2\n"), ElementsAre(HasSubstr(R"("1 mg" is not a number)")));
  EXPECT_THAT(Draft("t,x,y\n1,1,5%\n3,2,7%\n"), ElementsAre(HasSubstr(R"("5%" is not a number)")));
}

TEST(DraftSpec, FollowsTheUsersChoice) {
  const std::string text = "a,A,run,b\n1,x,1,5\n2,y,2,6\n";
  EXPECT_THAT(Draft(text, {.responses = {"a"}, .parameters = {"A", "Run"}}),
              ElementsAre(HasSubstr("\"A\""), HasSubstr("\"run\""), "-> a"));
  EXPECT_THAT(Draft(text, {.responses = {"z"}}), ElementsAre(HasSubstr("no column for \"z\"")));
  EXPECT_THAT(Draft("1,2\n3,4\n5,6\n"), ElementsAre(HasSubstr("no row names the columns")));
}

}  // namespace
}  // namespace sonde::sheets
