// Points and results.
#include "sheets/read.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "sheets/cells.h"
#include "sheets/reader.h"

namespace sonde::sheets {
namespace {

std::vector<Wanted> WantedParameters(const v1::SessionSpec& spec) {
  std::vector<Wanted> wanted;
  for (const v1::Parameter& parameter : spec.parameters()) wanted.push_back({parameter.name(), parameter.unit()});
  return wanted;
}

void RequireParameters(Reader& reader, const v1::SessionSpec& spec, const std::vector<int>& columns) {
  std::vector<std::string> absent;
  for (int i = 0; i < spec.parameters_size(); ++i) {
    if (columns[i] == kNoColumn) absent.push_back(Quote(spec.parameters(i).name()));
  }
  if (absent.empty()) return;
  reader.RefuseAbsent(fmt::format("{} (--column NAME=HEADING gives another heading)", fmt::join(absent, ", ")));
}

bool AllEmpty(const Reader& reader, int row, const std::vector<int>& columns) {
  return std::ranges::all_of(columns, [&](int column) { return reader.Text(row, column).empty(); });
}

class ResultsReader {
 public:
  ResultsReader(const Sheet& sheet, const v1::SessionSpec& spec, Notes* notes)
      : sheet_(sheet), spec_(spec), reader_(sheet, notes) {}

  absl::StatusOr<std::vector<ResultRow>> Read() {
    SONDE_RETURN_IF_ERROR(FindColumns());
    std::vector<ResultRow> rows;
    std::vector<int> unfilled;
    for (const int row : reader_.DataRows()) {
      ResultRow read{.number = sheet_.number(row), .session_id = std::string(reader_.Text(row, session_))};
      read.result.set_trial_id(std::string(reader_.Text(row, trial_)));
      ReadState(row, read);
      ReadValues(row, read);
      if (read.filled() || !AllEmpty(reader_, row, values_)) {
        ReadPoint(row, read.result);
        ReadRemarks(row, read.result);
      } else {
        unfilled.push_back(row);
      }
      if (read.filled() || !read.result.trial_id().empty()) rows.push_back(std::move(read));
    }
    reader_.NoteSkipped(unfilled, "no result yet");
    SONDE_RETURN_IF_ERROR(reader_.status());
    return rows;
  }

 private:
  absl::Status FindColumns() {
    std::vector<Wanted> wanted = WantedParameters(spec_);
    for (const v1::Response& response : spec_.responses()) {
      for (const std::string& name : ValueNames(response)) {
        names_.push_back(name);
        wanted.push_back({name, response.unit()});
      }
    }
    for (const auto& [name, heading] : sheet_.options().columns) {
      if (std::ranges::find(wanted, name, &Wanted::name) != wanted.end() || name == kTrialColumn) continue;
      if (!name.ends_with(kStddevSuffix))
        reader_.Refuse("--column names " + Quote(name) + ", which is not in the spec");
    }
    const std::vector<int> columns = reader_.FindHeader(wanted);
    parameters_.assign(columns.begin(), columns.begin() + spec_.parameters_size());
    values_.assign(columns.begin() + spec_.parameters_size(), columns.end());
    stddevs_ = reader_.ClaimStddevs(names_);
    session_ = reader_.Claim(OwnHeading(spec_, kSessionColumn));
    trial_ = reader_.Claim(OwnHeading(spec_, kTrialColumn));
    state_ = reader_.Claim(OwnHeading(spec_, kStateColumn));
    excluded_ = reader_.Claim(OwnHeading(spec_, kExcludedColumn));
    reason_ = reader_.Claim(OwnHeading(spec_, kReasonColumn));
    for (const int column : reader_.Unclaimed()) {
      if (!FoldLabel(reader_.heading(column)).starts_with(kMetadataPrefix)) continue;
      reader_.ClaimColumn(column);
      reader_.ExpectText(column);
      metadata_.push_back(column);
    }
    reader_.ExpectText(reason_);
    reader_.NoteUnclaimed();

    for (int i = 0; i < spec_.parameters_size(); ++i) reader_.ExpectLabels(parameters_[i], spec_.parameters(i));
    if (trial_ == kNoColumn) RequireParameters(reader_, spec_, parameters_);
    if (!names_.empty() && std::ranges::max(values_) == kNoColumn) {
      reader_.RefuseAbsent("a response, such as " + Quote(names_[0]));
    }
    return reader_.status();
  }

  void ReadState(int row, ResultRow& read) {
    static constexpr std::array<std::string_view, 5> kQuiet = {"", "pending", "completed", "abandoned", "expired"};
    if (const std::string state(reader_.Text(row, state_)); !state.empty()) {
      const Word word = ParseWord(state);
      if (word == Word::kFailed || word == Word::kInfeasible || FoldLabel(state) == "lost") {
        read.result.mutable_failure()->set_infeasible(word == Word::kInfeasible);
      } else if (std::ranges::find(kQuiet, FoldLabel(state)) == kQuiet.end()) {
        reader_.Refuse(row, state_, Quote(state) + " is not one of pending, completed, failed and infeasible");
      }
    }
    if (const std::string text(reader_.Text(row, excluded_)); !text.empty()) {
      const std::string word = FoldLabel(text);
      read.excluded = word == "yes" || word == "true";
      if (read.excluded == false && word != "no" && word != "false") {
        reader_.Refuse(row, excluded_, Quote(text) + " is neither yes nor no");
      }
    }
  }

  // Beside a number, "failed" speaks only of its own response.
  void ReadValues(int row, ResultRow& read) {
    v1::Result& result = read.result;
    const bool measured = std::ranges::any_of(values_, [&](int column) { return IsNumber(reader_.Text(row, column)); });
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const std::string_view text = reader_.Text(row, values_[i]);
      if (text.empty()) {
        if (values_[i] != kNoColumn) read.blank.push_back(names_[i]);
      } else if (IsNumber(text)) {
        (*result.mutable_values())[names_[i]] = reader_.Number(row, values_[i]).value_or(0);
        const std::string_view error = reader_.Text(row, stddevs_[i]);
        if (error.empty() || (!IsNumber(error) && ParseWord(error) == Word::kMissing)) continue;
        (*result.mutable_stddevs())[names_[i]] = reader_.Stddev(row, stddevs_[i]).value_or(0);
      } else if (const Word word = ParseWord(text); word == Word::kMissing || (word == Word::kFailed && measured)) {
        result.add_missing(names_[i]);
      } else if (word != Word::kOther) {
        result.mutable_failure()->set_infeasible(result.failure().infeasible() || word == Word::kInfeasible);
      } else {
        reader_.Refuse(row, values_[i], Quote(std::string(text)) + " is not a number, or lost, failed or infeasible");
      }
    }
  }

  void ReadPoint(int row, v1::Result& result) {
    for (int i = 0; i < spec_.parameters_size(); ++i) {
      const v1::Parameter& parameter = spec_.parameters(i);
      const int column = parameters_[i];
      if (!result.trial_id().empty() && reader_.Text(row, column).empty()) continue;
      if (column == kNoColumn) {
        reader_.Refuse(row, trial_, "it is empty, and the file has no column for " + Quote(parameter.name()));
        return;
      }
      google::protobuf::Value& value = (*result.mutable_point()->mutable_fields())[parameter.name()];
      if (!parameter.has_categorical()) {
        value.set_number_value(reader_.Setting(row, column, parameter).value_or(0));
      } else if (const std::string* label = reader_.Label(row, column, parameter)) {
        value.set_string_value(*label);
      }
    }
  }

  void ReadRemarks(int row, v1::Result& result) const {
    if (result.has_failure()) result.mutable_failure()->set_reason(std::string(sheet_.cell(row, reason_)));
    for (const int column : metadata_) {
      const std::string& heading = reader_.heading(column);
      const std::string_view text = sheet_.cell(row, column);
      if (!text.empty()) (*result.mutable_metadata())[heading.substr(heading.find('.') + 1)] = text;
    }
  }

  const Sheet& sheet_;
  const v1::SessionSpec& spec_;
  Reader reader_;
  std::vector<std::string> names_;  // of all the responses' values
  // Columns.
  std::vector<int> parameters_, values_, stddevs_, metadata_;
  int session_ = kNoColumn, trial_ = kNoColumn, state_ = kNoColumn, excluded_ = kNoColumn, reason_ = kNoColumn;
};

}  // namespace

absl::StatusOr<v1::Table> ReadPoints(const Sheet& sheet, const v1::SessionSpec& spec, Notes* notes) {
  Reader reader(sheet, notes);
  const std::vector<int> columns = reader.FindHeader(WantedParameters(spec));
  RequireParameters(reader, spec, columns);
  SONDE_RETURN_IF_ERROR(reader.status());
  reader.NoteUnclaimed();
  for (int i = 0; i < spec.parameters_size(); ++i) reader.ExpectLabels(columns[i], spec.parameters(i));

  std::vector<int> rows = reader.DataRows();
  std::erase_if(rows, [&](int row) { return AllEmpty(reader, row, columns); });
  if (rows.empty()) reader.Refuse("there are no rows below the headings");
  if (std::ssize(rows) > limits::kTableRows) {
    return Error(absl::StatusCode::kInvalidArgument, "LIMIT_EXCEEDED",
                 fmt::format("{} has {} rows, and the most is {}", sheet.name(), rows.size(), limits::kTableRows));
  }
  v1::Table table;
  for (const v1::Parameter& parameter : spec.parameters()) table.add_columns()->set_name(parameter.name());
  for (const int row : rows) {
    for (int i = 0; i < spec.parameters_size(); ++i) {
      if (!spec.parameters(i).has_categorical()) {
        table.mutable_columns(i)->add_numbers(reader.Setting(row, columns[i], spec.parameters(i)).value_or(0));
      } else if (const std::string* label = reader.Label(row, columns[i], spec.parameters(i))) {
        table.mutable_columns(i)->add_labels(*label);
      }
    }
  }
  SONDE_RETURN_IF_ERROR(reader.status());
  return table;
}

absl::StatusOr<std::vector<ResultRow>> ReadResults(const Sheet& sheet, const v1::SessionSpec& spec, Notes* notes) {
  return ResultsReader(sheet, spec, notes).Read();
}

}  // namespace sonde::sheets
