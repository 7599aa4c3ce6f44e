#include "sheets/read.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>

#include <bit>
#include <cmath>
#include <random>

#include "base/errors.h"
#include "sheets/fixtures.h"
#include "sheets/write.h"

namespace sonde::sheets {
namespace {

using test::IsError;
using test::Json;
using test::Ok;
using testing::Contains;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;

// Each row as "TEMPERATURE SOLVENT YIELD", or the refusal.
std::string Reading(const std::string& text, const SheetOptions& options = {}, Notes* notes = nullptr) {
  const absl::StatusOr<Sheet> sheet = Sheet::Parse("runs.csv", text, options);
  if (!sheet.ok()) return std::string(sheet.status().message());
  const auto rows = ReadResults(*sheet, CoatingSpec(), notes);
  if (!rows.ok()) return std::string(rows.status().message());
  std::string reading;
  for (const ResultRow& row : *rows) {
    const auto& point = row.result.point().fields();
    reading += fmt::format("{} {} {}|", point.at("oven_temp").number_value(), point.at("solvent").string_value(),
                           row.result.values().at("yield"));
  }
  return reading;
}

TEST(ReadResults, ReadsAFileHoweverItWasSaved) {
  for (const char* text : {
           "oven_temp,solvent,yield\n1250.5,THF,-0.5\n300,ethyl acetate,12\n",
           "\ufeffoven_temp,solvent,yield\r\n1250.5,THF,-0.5\r\n300,ethyl acetate,12",
           "oven_temp,solvent,yield\r1250.5,THF,-0.5\r300,ethyl acetate,12\r",
           "sep=;\noven_temp;solvent;yield\n1250,5;THF;-0,5\n300;ethyl acetate;12\n;;\n",
           "oven_temp;solvent;yield\n1.250,5;THF;\u22120,5\n300;ethyl acetate;+12\n",
           "oven_temp\tsolvent\tyield\n1\u00a0250,5\tTHF\t-5E-1\n300\tethyl acetate\t12\n",
           "\"oven_temp\",\"solvent\",\"yield\"\n\"1,250.5\",\"THF\",\"-.5\"\n\"300\",\"ethyl acetate\",\"12\"\n",
           "Yield, March; 2\" wafers\n\n# v2\noven_temp,solvent,yield\n\n1250.5,THF,-0.5\n,,\n300,ethyl acetate,12\n",
           " Oven Temp , SOLVENT,Yield\u00a0\n1250.5, thf , -0.5\n300,Ethyl  Acetate,12.0\n",
           "id,yield,notes,solvent,oven_temp,\na,-0.5,\"two\nlines\",THF,1250.5,\nb,12,,ethyl acetate,300,\n",
           "Oven temp (K),solvent,yield [%]\n1250.5,THF,-0.5\n300,ethyl acetate,12\n",
           "oven_temp,solvent,yield\nK,,%\n1250.5,THF,-0.5\noven_temp,solvent,yield\n300,ethyl acetate,12\n",
           "id,oven_temp,solvent,yield\na,1250.5,THF,-0.5\nb,300,ethyl acetate,12\nTotal,1550.5,THF,11.5\n",
           "oven_temp,solvent,yield\n1250.5,THF,-0.5\n300,ethyl acetate,12\n400,THF,\n",
           "id,oven_temp,solvent,yield\na,1250.5,THF,-0.5\nb,300,ethyl acetate,12\nMean,775,THF,6\nSD,672,THF,9\n",
           "oven_temp;solvent;yield;metadata.lot\n1.250,5;THF;-0,5;1.2\n300;ethyl acetate;12;3.4\n",
       }) {
    EXPECT_EQ(Reading(text), "1250.5 THF -0.5|300 ethyl acetate 12|") << text;
  }
}

TEST(ReadResults, SaysWhatItPassedOver) {
  Notes notes;
  Reading("id,oven_temp,solvent,yield\r\n\r\na,1,THF,2\r\nb,1,THF,\r\nc,1,THF,\r\nMean,1,,2\r\n", {}, &notes);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("\"id\""), HasSubstr("row 6: headings, units, totals"),
                                 "Skipped rows 4-5: no result yet."));
}

TEST(ReadResults, RefusesARowThatMayBeASummaryAndAnotherUnit) {
  EXPECT_THAT(Reading("id,oven_temp,solvent,yield\na,1,THF,2\nb,3,THF,4\nMax,3,THF,4\n"),
              HasSubstr(R"(row 4, column A ("id"): "Max" may head a summary)"));
  EXPECT_THAT(Reading("id,oven_temp,solvent,yield\na,1,THF,2\nOverall mean,1,THF,2\n"),
              HasSubstr("may head a summary"));
  EXPECT_EQ(Reading("id,oven_temp,solvent,yield\na,1,THF,2\nMean (n=3),1,THF,2\nSD (n=3),0,THF,0\n"), "1 THF 2|");
  EXPECT_EQ(Reading("id,oven_temp,solvent,yield\nM,1,THF,2\nN,3,THF,4\n"), "1 THF 2|3 THF 4|");
  EXPECT_EQ(Reading("who,oven_temp,solvent,yield\nMax,1,THF,2\nAda,3,THF,4\n"), "1 THF 2|3 THF 4|");
  EXPECT_THAT(Reading("oven_temp,solvent,yield\n(C),,%\n1,THF,2\n"), HasSubstr("the spec's unit is \"K\""));
}

TEST(ReadResults, RefusesDittoMarksThatHideRowsAndRelativeErrorBars) {
  EXPECT_THAT(Reading("oven_temp,solvent,yield,notes\n1,THF,2,new\n3,THF,4,\"\n5,THF,6,\"\n"),
              HasSubstr("row 3, column D: the \" that opens this cell takes in the next row"));
  EXPECT_THAT(Reading("notes,oven_temp,solvent,yield\n\",3,THF,4\n\",5,THF,6\n"), HasSubstr("takes in the next row"));
  EXPECT_EQ(Reading("oven_temp,notes,solvent,yield\n1,\"spun at\n1,500 rpm\",THF,2\n"), "1 THF 2|");
  EXPECT_THAT(Reading("oven_temp,solvent,yield,yield_sd (%)\n1,THF,200,5\n"), HasSubstr("must be in the unit of"));
  EXPECT_EQ(Reading("oven_temp,solvent,yield (%),yield_sd (%)\n1,THF,20,5\n"), "1 THF 20|");
}

TEST(ReadResults, NamesEveryBadCell) {
  const std::string refusal =
      Reading("Title\r\n\r\noven_temp,solvent,yield\r\n1,THF,2\r\n3O0,DMF,#DIV/0!\r\n,THF,4\r\n");
  EXPECT_THAT(refusal, HasSubstr(R"(runs.csv, row 5, column A ("oven_temp"): "3O0" is not a number)"));
  EXPECT_THAT(refusal, HasSubstr(R"(row 5, column B ("solvent"): "DMF" is not one of "THF")"));
  EXPECT_THAT(refusal, HasSubstr(R"(row 5, column C ("yield"): "#DIV/0!")"));
  EXPECT_THAT(refusal, HasSubstr(R"(row 6, column A ("oven_temp"): it is empty)"));
}

TEST(ReadResults, RefusesWhatItCouldMisread) {
  const std::string header = "oven_temp,solvent,yield\n";
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {header + "300,THF,1,5\n", "row 2, column D: \"5\" has no heading"},
           {header + "300,\"THF,1\n400,THF,2\n", "row 2, column B: a cell that opens"},
           {header + "300,THF,45%\n", "\"45%\" is not a number"},
           {header + "300,THF,10\u00b2\n", "is not a number"},
           {header + "300,THF,1 2\n", "is not a number"},
           {header + "300,THF,inf\n", "is not a number"},
           {header + "300,THF,1e999\n", "is not a number"},
           {header + "300,co,1\n", R"("co" could be any of "Co", "CO")"},
           {header + "300,THF\xe9,1\n", "is not UTF-8"},
           {"oven_temp,solvent,yield,yield\n300,THF,1,2\n", "both this and column C"},
           {"oven_temp (C),solvent,yield\n300,THF,1\n", "the spec's unit is \"K\""},
           {"temp,solvent,yield\n300,THF,1\n", "no column for \"oven_temp\""},
           {"oven_temp,solvent\n300,THF\n", "no column for a response"},
           {"oven_temp,solvent,yield,yield_sd\n300,THF,1,-2\n", "-2 is negative"},
           {"\n\n", "runs.csv is empty"},
       }) {
    EXPECT_THAT(Reading(text), HasSubstr(problem)) << text;
  }
}

TEST(ReadResults, TellsADecimalMarkFromThousandsOnlyOnEvidence) {
  const std::string header = "oven_temp;solvent;yield\n";
  EXPECT_EQ(Reading(header + "1,250;THF;2\n"), "1.25 THF 2|");
  EXPECT_EQ(Reading(header + "1.250;THF;0.5\n"), "1.25 THF 0.5|");
  EXPECT_EQ(Reading(header + "1.250;THF;2\n7,5;THF;2\n"), "1250 THF 2|7.5 THF 2|");
  EXPECT_EQ(Reading(header + "1.250;THF;2\n", {.decimal_mark = ','}), "1250 THF 2|");
  EXPECT_THAT(Reading(header + "1.250;THF;2\n"), HasSubstr("\"1.250\" is 1.25 with --decimal=. and 1250 with"));
  // A run sheet with points, filled in by someone who types commas.
  EXPECT_THAT(Reading(header + "0.25;THF;1,250\n"), HasSubstr("row 2, column C"));
  EXPECT_THAT(Reading("oven_temp,solvent,yield\n\"1,250\",THF,2\n"), HasSubstr("row 2, column A"));
}

TEST(ReadResults, MatchesLabelsExactlyFirst) {
  EXPECT_EQ(Reading("solvent,oven_temp,yield\nCo,1,1\nCO,1,1\nE\u0301,1,1\nmean,1,1\n"),
            "1 Co 1|1 CO 1|1 \u00e9 1|1 mean 1|");
}

TEST(ReadResults, TakesOtherHeadingsOnRequest) {
  EXPECT_EQ(Reading("T,solvent,yield,crude\n300,THF,1,2\n",
                    {.columns = {{"oven_temp", "T"}, {"yield", "crude"}}, .ignore = {"yield"}}),
            "300 THF 2|");
  EXPECT_THAT(Reading("oven_temp,solvent,yield\n300,THF,1\n", {.columns = {{"purity", "HPLC"}}}),
              HasSubstr("no column for \"HPLC\""));
}

TEST(ReadResults, UnderstandsWordsInPlaceOfValues) {
  const auto rows = Ok(
      ReadResults(SheetOf("trial_id,yield,purity,failure_reason\na,Lost,2\nb,failed,,clog\nc,infeasible\nd,1,failed\n"),
                  CoatingSpec()));
  ASSERT_EQ(rows.size(), 4);
  EXPECT_THAT(rows[0].result.missing(), ElementsAre("yield"));
  EXPECT_EQ(rows[1].result.failure().reason(), "clog");
  EXPECT_FALSE(rows[1].result.failure().infeasible());
  EXPECT_TRUE(rows[2].result.failure().infeasible());
  EXPECT_FALSE(rows[3].result.has_failure());
  EXPECT_THAT(rows[3].result.missing(), ElementsAre("purity"));
}

TEST(TableCsv, GuardsFormulas) {
  const v1::Table table = Json(R"({"columns": [{"name": "=A1", "labels": ["@x", "'=y", "-", "'z"]},
                                               {"name": "n", "numbers": [-1, 0.5, 1e-19, 3]}]})");
  EXPECT_EQ(TableCsv(table), "'=A1,n\n'@x,-1\n''=y,0.5\n'-,1e-19\n'z,3\n");
  EXPECT_EQ(TableCsv(table, ','), "'=A1;n\n'@x;-1\n''=y;0,5\n'-;1e-19\n'z;3\n");
}

TEST(TableCsv, ALoneLabelThatLooksLikeACommentIsRead) {
  const v1::SessionSpec spec =
      Json(R"({"parameters": [{"name": "mesh", "categorical": {"labels": ["# 20", "fine"]}}]})");
  const v1::Table table = Ok(ReadPoints(Ok(Sheet::Parse("file", "mesh\nfine\n# a note\n# 20\n")), spec));
  EXPECT_THAT(table.columns(0).labels(), testing::ElementsAre("fine", "# 20"));
}

TEST(TableCsv, ReadsBackBitForBit) {
  const std::vector<std::string> labels = {"=1+1", "<b>x</b>",   "'; --", "'=x",    " padded ", "a,b;c\td", "\"q\"",
                                           "-5",   "two\nlines", "NA",    "\u03b2", "Total",    "1,5",      "# x"};
  v1::SessionSpec spec = Json(R"({"parameters": [{"name": "+kind"}, {"name": "x, mm", "continuous": {}}]})");
  spec.mutable_parameters(0)->mutable_categorical()->mutable_labels()->Add(labels.begin(), labels.end());
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    v1::Table table = Json(R"({"columns": [{"name": "+kind"}, {"name": "x, mm"}]})");
    for (int row = 0; row <= round % 5; ++row) {
      const auto any = std::bit_cast<double>(random());
      table.mutable_columns(0)->add_labels(labels[random() % labels.size()]);
      table.mutable_columns(1)->add_numbers(round % 2 == 0 && std::isnormal(any) ? any : (random() % 9999) / 1000.0);
    }
    for (const char mark : {'.', ','}) {
      const std::string csv = TableCsv(table, mark);
      EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(Ok(ReadPoints(SheetOf(csv), spec)), table)) << csv;
    }
  }
}

TEST(ReadPoints, TakesNoRowOfLabelsForUnitsOrHeadings) {
  const v1::SessionSpec spec = Json(R"({"parameters": [{"name": "a", "categorical": {"labels": ["a", "8"]}},
                                                       {"name": "b", "categorical": {"labels": ["b", "x"]}}]})");
  EXPECT_THAT(Ok(ReadPoints(SheetOf("a,b\na,x\n8,x\na,b\n"), spec)).columns(0).labels(), ElementsAre("a", "8", "a"));
}

TEST(ReadPoints, SurvivesAnyMixOfCsvCharacters) {
  const std::vector<std::string> pieces = {",", ";", "\t", "\"", "\n", "\r", "1", ".", "THF", "'", "(", ")", " ", "-"};
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = round % 2 == 0 ? "oven_temp,solvent,yield\n1,THF,2\n3,Co,4\n" : "";
    for (int i = 0; i < round % 23; ++i) text += pieces[random() % pieces.size()];
    const auto sheet = Sheet::Parse("runs.csv", text);
    for (const absl::Status& status : {sheet.ok() ? ReadPoints(*sheet, CoatingSpec()).status() : sheet.status(),
                                       sheet.ok() ? DraftSpec(*sheet).status() : sheet.status()}) {
      read += status.ok() ? 1 : 0;
      EXPECT_TRUE(status.ok() || ReasonOf(status) == "INVALID_SHEET") << status;
    }
  }
  EXPECT_GT(read, 100);
}

v1::SessionSpec WellSpec(const std::string& positions, const std::string& observed = "{}") {
  return Json(R"({"responses": [{"name": "head", "axis": {"name": "days", "values": $0}, "observed": $1},
                                {"name": "flux"}]})",
              positions, observed);
}

TEST(ReadObservations, TakesGapsAndBothKindsOfError) {
  const v1::SessionSpec spec =
      Ok(ReadObservations(SheetOf("Days;Head;stddev;flux;flux_stddev\n3;-20;5%\n0,3;2;0,5;7;0,25\n1;n/a\n4;40\n"),
                          WellSpec("[0.30000000000000004, 1, 2, 3, 4]", R"({"stddev": 3, "relative_stddev": 0.1})")));
  const v1::Response::Observed& head = spec.responses(0).observed();
  EXPECT_THAT(head.series().values(), ElementsAre(2, 0, 0, -20, 40));
  EXPECT_THAT(head.series().gaps(), ElementsAre(1, 2));
  EXPECT_THAT(head.stddevs(), ElementsAre(0.5, testing::_, testing::_, DoubleEq(1), DoubleEq(5)));
  EXPECT_FALSE(head.has_relative_stddev());
  EXPECT_EQ(spec.responses(1).observed().value(), 7);
  EXPECT_EQ(spec.responses(1).observed().stddev(), 0.25);
}

TEST(ReadObservations, FillsAnEmptyAxis) {
  const auto spec = Ok(ReadObservations(SheetOf("days,head,relative_stddev\n1,10,0.1\n2,,\n"), WellSpec("[]")));
  EXPECT_THAT(spec.responses(0).axis().values(), ElementsAre(1, 2));
  EXPECT_THAT(spec.responses(0).observed().series().gaps(), ElementsAre(1));
  EXPECT_THAT(spec.responses(0).observed().stddevs(), Contains(DoubleEq(1)));
}

TEST(ReadObservations, RefusesWhatHasNoPlaceOrNoError) {
  const auto refusal = [](const char* text) { return ReadObservations(SheetOf(text), WellSpec("[1, 2]")).status(); };
  EXPECT_THAT(refusal("days,head,stddev\n1.4,2,1\n"), IsError(kInvalid, "1.4 is not on the spec's axis"));
  EXPECT_THAT(refusal("days,head,stddev\n1,2,1\n1,3,1\n"), IsError(kInvalid, "row 3, column B"));
  EXPECT_THAT(refusal("days,head\n1,2\n"), IsError(kInvalid, "needs an error above 0"));
  EXPECT_THAT(refusal("time,head,stddev\n1,2,1\n"), IsError(kInvalid, "no column for \"days\""));
}

}  // namespace
}  // namespace sonde::sheets
