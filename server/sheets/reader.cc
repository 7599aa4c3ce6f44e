// Cells as numbers and labels, and what the user is told.
#include "sheets/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "sheets/cells.h"

namespace sonde::sheets {
namespace {

template <typename Texts>
std::string SomeOf(const Texts& texts) {
  constexpr std::size_t kShown = 8;
  std::vector<std::string> shown;
  for (const std::string& text : texts) {
    if (!text.empty() && shown.size() <= kShown) shown.push_back(shown.size() < kShown ? Quote(text) : "...");
  }
  return fmt::to_string(fmt::join(shown, ", "));
}

}  // namespace

std::string_view Reader::Text(int row, int column) const { return Trim(sheet_.cell(row, column)); }

std::optional<double> Reader::Number(int row, int column) {
  const std::string_view text = Text(row, column);
  char mark = sheet_.options().decimal_mark;
  const std::optional<double> with_point = mark == ',' ? std::nullopt : ParseNumber(text, '.');
  const std::optional<double> with_comma = mark == '.' ? std::nullopt : ParseNumber(text, ',');
  if (!with_point && !with_comma) {
    Refuse(row, column,
           text.empty() ? "it is empty, and needs a number" : Quote(std::string(text)) + " is not a number");
    return std::nullopt;
  }
  if (!with_point || !with_comma || *with_point == *with_comma) return with_point ? with_point : with_comma;

  mark = DecimalMark(column, text.find(',') == std::string_view::npos ? '.' : ',');
  if (mark != 0) return mark == '.' ? with_point : with_comma;
  Refuse(row, column,
         fmt::format("{} is {} with --decimal=. and {} with --decimal=, so say which", Quote(std::string(text)),
                     *with_point, *with_comma));
  return std::nullopt;
}

Reader::Marks Reader::MarksIn(int column) {
  if (const auto known = marks_.find(column); known != marks_.end()) return known->second;
  Marks marks;
  for (int row = header_ + 1; row < sheet_.size(); ++row) {
    const bool point = ParseNumber(Text(row, column), '.').has_value();
    const bool comma = ParseNumber(Text(row, column), ',').has_value();
    marks.point = marks.point || (point && !comma);
    marks.comma = marks.comma || (comma && !point);
  }
  return marks_[column] = marks;
}

// The decimal mark for a cell like 1.234 or 1,234, in which `seen` could also group thousands, or 0 if it is unclear.
// Columns are often filled in by different hands, so only the cell's own column can show that `seen` groups.
char Reader::DecimalMark(int column, char seen) {
  Marks marks = MarksIn(column);
  if (marks.point != marks.comma) return marks.point ? '.' : ',';
  if (seen == '.' && sheet_.separator() == ',' && !marks.comma) return seen;
  for (int other = 0; other < std::ssize(headings_); ++other) {
    if (labels_.contains(other)) continue;
    marks.point = marks.point || MarksIn(other).point;
    marks.comma = marks.comma || MarksIn(other).comma;
  }
  if (!marks.point && !marks.comma) return (seen == ',') == (sheet_.separator() == ';') ? seen : '\0';
  return (seen == '.' ? marks.comma : marks.point) ? '\0' : seen;
}

std::optional<double> Reader::Setting(int row, int column, const v1::Parameter& parameter) {
  const std::optional<double> value = Number(row, column);
  const bool log = parameter.continuous().log() || parameter.integer().log() || parameter.discrete().log();
  const bool or_zero = parameter.continuous().or_zero() || parameter.integer().or_zero();
  if (!value || !log || *value > 0 || (*value == 0 && or_zero)) return value;
  Refuse(row, column, fmt::format("{} is not above 0, which a log scale needs", *value));
  return std::nullopt;
}

std::optional<double> Reader::Stddev(int row, int column) {
  const std::optional<double> value = Number(row, column);
  if (!value || *value >= 0) return value;
  Refuse(row, column, fmt::format("{} is negative, which an error cannot be", *value));
  return std::nullopt;
}

void Reader::ExpectLabels(int column, const v1::Parameter& parameter) {
  if (column == kNoColumn || !parameter.has_categorical()) return;
  Labels& labels = labels_[column];
  for (const std::string& label : parameter.categorical().labels()) {
    labels.exact[label] = &label;
    labels.folded[FoldLabel(label)].push_back(label);
  }
}

const std::string* Reader::Label(int row, int column, const v1::Parameter& parameter) {
  const Labels& labels = labels_[column];
  if (const auto exact = labels.exact.find(sheet_.cell(row, column)); exact != labels.exact.end()) return exact->second;
  const std::string text(Text(row, column));
  if (const auto exact = labels.exact.find(text); exact != labels.exact.end()) return exact->second;
  const auto alike = labels.folded.find(FoldLabel(text));
  if (alike != labels.folded.end() && alike->second.size() == 1) return alike->second.data();
  Refuse(row, column,
         alike == labels.folded.end()
             ? fmt::format("{} is not one of {}", Quote(text), SomeOf(parameter.categorical().labels()))
             : fmt::format("{} could be any of {}", Quote(text), SomeOf(alike->second)));
  return nullptr;
}

void Reader::Refuse(const std::string& problem) { violations_.Add(sheet_.name(), problem); }

void Reader::Refuse(int row, int column, const std::string& problem) {
  const bool named = column < std::ssize(headings_) && !headings_[column].empty();
  violations_.Add(fmt::format("{}, row {}, column {}{}", sheet_.name(), sheet_.number(row), ColumnLetters(column),
                              named ? " (" + Quote(headings_[column]) + ")" : ""),
                  problem);
}

void Reader::RefuseAbsent(const std::string& what) {
  Refuse(fmt::format("there is no column for {}. The headings, in row {}, are {}", what, sheet_.number(header_),
                     SomeOf(headings_)));
}

void Reader::Note(const std::string& note) {
  if (notes_ != nullptr) notes_->push_back(note);
}

void Reader::NoteSkipped(const std::vector<int>& rows, const std::string& why) {
  std::vector<int> numbers(rows.size());
  std::ranges::transform(rows, numbers.begin(), [&](int row) { return sheet_.number(row); });
  if (!rows.empty()) Note(fmt::format("Skipped {}: {}.", DescribeRows(numbers), why));
}

std::string DescribeRows(const std::vector<int>& numbers) {
  constexpr std::size_t kShown = 12;
  std::vector<std::string> runs;
  std::size_t next = 0;
  while (next < numbers.size() && runs.size() < kShown) {
    const int first = numbers[next++];
    while (next < numbers.size() && numbers[next] == numbers[next - 1] + 1) ++next;
    runs.push_back(numbers[next - 1] == first ? fmt::to_string(first) : fmt::format("{}-{}", first, numbers[next - 1]));
  }
  return fmt::format("{} {}{}", numbers.size() == 1 ? "row" : "rows", fmt::join(runs, ", "),
                     next < numbers.size() ? fmt::format(" and {} more", numbers.size() - next) : "");
}

}  // namespace sonde::sheets
