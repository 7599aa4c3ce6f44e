#include "sheets/write.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "sheets/cells.h"
#include "sheets/trials.h"

namespace sonde::sheets {
namespace {

class Writer {
 public:
  explicit Writer(char decimal_mark) : mark_(decimal_mark), separator_(decimal_mark == ',' ? ';' : ',') {}

  void Text(const std::string& text) {
    const std::string cell = LooksLikeFormula(text) ? "'" + text : text;
    if (cell.find_first_of(",;\t\"\r\n") == std::string::npos && Trim(cell).size() == cell.size()) {
      csv_ += cell;
    } else {
      std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
      csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
      csv_ += quoted;
    }
    csv_ += separator_;
  }

  void Number(double value) {
    const std::ptrdiff_t start = std::ssize(csv_);
    fmt::format_to(std::back_inserter(csv_), "{}{}", value, separator_);
    std::replace(csv_.begin() + start, csv_.end(), '.', mark_);
  }

  void NumberIfAny(const google::protobuf::Map<std::string, double>& numbers, const std::string& name,
                   const std::string& otherwise = "") {
    if (const auto found = numbers.find(name); found != numbers.end()) {
      Number(found->second);
    } else {
      Text(otherwise);
    }
  }

  void EndRow() {
    if (csv_.ends_with(separator_)) csv_.pop_back();
    csv_ += '\n';
  }

  // Excel reads a file as UTF-8 only if it has a byte-order mark.
  std::string Finish() && {
    if (!std::ranges::all_of(csv_, absl::ascii_isascii)) csv_.insert(0, "\ufeff");
    return std::move(csv_);
  }

 private:
  char mark_;
  char separator_;
  std::string csv_;
};

// The columns that only some sessions need.
struct TrialColumns {
  std::vector<std::string> values;
  absl::flat_hash_set<std::string> with_stddev;
  std::set<std::string> metadata;
  bool excluded = false;
};

TrialColumns ColumnsFor(const v1::SessionSpec& spec, const std::vector<v1::Trial>& trials) {
  TrialColumns columns;
  for (const v1::Response& response : spec.responses()) {
    std::ranges::move(ValueNames(response), std::back_inserter(columns.values));
  }
  for (const v1::Trial& trial : trials) {
    for (const auto& [name, stddev] : trial.stddevs()) columns.with_stddev.insert(name);
    for (const auto& [key, text] : trial.metadata()) columns.metadata.insert(key);
    columns.excluded = columns.excluded || trial.excluded();
  }
  return columns;
}

void WriteTrialHeader(const v1::SessionSpec& spec, const TrialColumns& columns, Writer& writer) {
  writer.Text(OwnHeading(spec, kTrialColumn));
  for (const v1::Parameter& parameter : spec.parameters()) writer.Text(parameter.name());
  for (const std::string& name : columns.values) {
    writer.Text(name);
    if (!columns.with_stddev.contains(name)) continue;
    const auto taken = [&](const char* suffix) { return HasName(spec, name + suffix); };
    writer.Text(name + *std::find_if_not(kStddevSuffixes.begin(), kStddevSuffixes.end() - 1, taken));
  }
  writer.Text(OwnHeading(spec, kStateColumn));
  writer.Text(OwnHeading(spec, kReasonColumn));
  if (columns.excluded) writer.Text(OwnHeading(spec, kExcludedColumn));
  for (const std::string& key : columns.metadata) writer.Text(kMetadataPrefix + key);
  writer.Text(OwnHeading(spec, kSessionColumn));
  writer.EndRow();
}

void WriteTrial(const v1::Session& session, const TrialColumns& columns, const v1::Trial& trial, Writer& writer) {
  const v1::Result result = FlatResult(session.spec(), trial);
  const absl::flat_hash_set<std::string> missing(result.missing().begin(), result.missing().end());
  writer.Text(trial.trial_id());
  for (const v1::Parameter& parameter : session.spec().parameters()) {
    const google::protobuf::Value& value = trial.point().fields().at(parameter.name());
    if (value.has_number_value()) {
      writer.Number(value.number_value());
    } else {
      writer.Text(value.string_value());
    }
  }
  for (const std::string& name : columns.values) {
    writer.NumberIfAny(result.values(), name, missing.contains(name) ? "NA" : "");
    if (columns.with_stddev.contains(name)) writer.NumberIfAny(result.stddevs(), name);
  }
  writer.Text(absl::AsciiStrToLower(v1::Trial::State_Name(trial.state())));
  writer.Text(trial.failure().reason());
  if (columns.excluded) writer.Text(trial.excluded() ? "yes" : "no");
  for (const std::string& key : columns.metadata) {
    writer.Text(trial.metadata().contains(key) ? trial.metadata().at(key) : "");
  }
  writer.Text(session.session_id());
  writer.EndRow();
}

}  // namespace

std::string TrialsCsv(const v1::Session& session, const std::vector<v1::Trial>& trials, char decimal_mark) {
  const TrialColumns columns = ColumnsFor(session.spec(), trials);
  Writer writer(decimal_mark);
  WriteTrialHeader(session.spec(), columns, writer);
  for (const v1::Trial& trial : trials) WriteTrial(session, columns, trial, writer);
  return std::move(writer).Finish();
}

std::string PredictionsCsv(const v1::Table& points, const v1::GetPosteriorResponse& posterior, char decimal_mark) {
  v1::Table table = points;
  const auto add = [&](const std::string& name, const google::protobuf::RepeatedField<double>& numbers) {
    v1::Column& column = *table.add_columns();
    column.set_name(name);
    *column.mutable_numbers() = numbers;
  };
  for (const auto& response : posterior.responses()) {
    add(response.name() + "_mean", response.mean());
    add(response.name() + kStddevSuffix, response.stddev());
  }
  if (!posterior.in_spec_probability().empty()) add("in_spec_probability", posterior.in_spec_probability());
  return TableCsv(table, decimal_mark);
}

std::string TableCsv(const v1::Table& table, char decimal_mark) {
  Writer writer(decimal_mark);
  int rows = 0;
  for (const v1::Column& column : table.columns()) {
    writer.Text(column.name());
    rows = std::max({rows, column.numbers_size(), column.labels_size()});
  }
  writer.EndRow();
  for (int row = 0; row < rows; ++row) {
    for (const v1::Column& column : table.columns()) {
      if (row < column.numbers_size()) {
        writer.Number(column.numbers(row));
      } else {
        writer.Text(row < column.labels_size() ? column.labels(row) : "");
      }
    }
    writer.EndRow();
  }
  return std::move(writer).Finish();
}

}  // namespace sonde::sheets
