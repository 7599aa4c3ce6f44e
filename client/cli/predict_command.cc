#include <filesystem>

#include "base/errors.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/sessions.h"
#include "cli/values.h"
#include "sheets/read.h"
#include "sheets/write.h"

namespace sonde::cli {
namespace {

// One point reads best with a row for each response, and many with a row for each point.
void PrintOnePoint(const v1::GetPosteriorResponse& posterior) {
  std::vector<Row> rows;
  for (const auto& response : posterior.responses()) {
    const double mean = response.mean(0);
    const double stddev = response.stddev(0);
    rows.push_back({response.name(), RoundedBy(mean, stddev), Rounded(stddev, 2),
                    RoundedBy(mean - 1.96 * stddev, stddev) + " to " + RoundedBy(mean + 1.96 * stddev, stddev),
                    Rounded(response.noise_stddev(), 2)});
  }
  PrintTable({"response", "mean", "stddev", "95% interval", "noise"}, rows);
  for (const double chance : posterior.in_spec_probability())
    PrintLine("In specification: " + Rounded(100 * chance, 3) + "%");
}

void PrintPoints(const v1::Table& points, const v1::GetPosteriorResponse& posterior) {
  Row titles;
  std::vector<Row> rows(RowCount(points));
  const auto add_column = [&](const std::string& title, const auto& cell) {
    titles.push_back(title);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(cell(i));
  };
  for (const v1::Column& column : points.columns()) {
    add_column(column.name(),
               [&](int i) { return column.labels().empty() ? Exact(column.numbers(i)) : column.labels(i); });
  }
  for (const auto& response : posterior.responses()) {
    add_column(response.name(), [&](int i) { return RoundedBy(response.mean(i), response.stddev(i)); });
    add_column("±", [&](int i) { return Rounded(response.stddev(i), 2); });
  }
  if (!posterior.in_spec_probability().empty()) {
    add_column("in spec", [&](int i) { return Rounded(100 * posterior.in_spec_probability(i), 3) + "%"; });
  }
  PrintTable(titles, rows);
}

class Predict : public Command {
  Usage Describe() override {
    return sheet_arguments_.AddTo(
        {"predict",
         "Predict the responses, with their uncertainty",
         {{"SESSION", &session_, "Its id"},
          {"POINTS", &words_, "NAME=VALUE for every parameter, or a CSV file of points"},
          {"--response NAME", &responses_, "Only this response"},
          {"-o,--output FILE", &output_, "Write CSV here, or with - to standard output"}},
         "The stddev is the uncertainty of the true value. One measurement adds the noise to it."});
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const char decimal_mark, sheet_arguments_.DecimalMark());
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    v1::GetPosteriorRequest request;
    request.set_session_id(session_);
    request.mutable_responses()->Add(responses_.begin(), responses_.end());
    SONDE_ASSIGN_OR_RETURN(*request.mutable_points(), Points(session.spec()));
    SONDE_ASSIGN_OR_RETURN(const v1::GetPosteriorResponse reply,
                           WithProgress("Predicting", [&] { return client.GetPosterior(request); }));
    if (!output_.empty()) return WriteFile(output_, sheets::PredictionsCsv(request.points(), reply, decimal_mark));
    return context.Print(reply, [&] { from_file() ? PrintPoints(request.points(), reply) : PrintOnePoint(reply); });
  }

  bool from_file() const {
    return words_.size() == 1 && (words_[0].find('=') == std::string::npos || std::filesystem::exists(words_[0]));
  }

  absl::StatusOr<v1::Table> Points(const v1::SessionSpec& spec) const {
    if (from_file()) {
      SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheet_arguments_.Load(words_[0]));
      sheets::Notes notes;
      SONDE_ASSIGN_OR_RETURN(v1::Table points, sheets::ReadPoints(sheet, spec, &notes));
      PrintNotes(notes);
      return points;
    }
    SONDE_ASSIGN_OR_RETURN(const google::protobuf::Struct point, ParsePoint(spec, words_));
    for (const v1::Parameter& parameter : spec.parameters()) {
      if (!point.fields().contains(parameter.name())) {
        return absl::InvalidArgumentError("give a value for every parameter: " + parameter.name() + " has none");
      }
    }
    v1::Table points;
    AppendRow(spec, point, points);
    return points;
  }

  std::string session_;
  std::vector<std::string> words_;
  std::vector<std::string> responses_;
  std::string output_;
  SheetArguments sheet_arguments_;
};

}  // namespace

Commands PredictCommands() { return MakeCommands<Predict>(); }

}  // namespace sonde::cli
