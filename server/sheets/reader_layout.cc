// Which row is the header, which column is which, and which rows are data.
#include <fmt/format.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "sheets/cells.h"
#include "sheets/reader.h"

namespace sonde::sheets {
namespace {

constexpr int kHeaderSearchRows = 200;

// "Mass (g)" as "Mass" and "g". Square brackets around a number are a position on an axis.
Wanted SplitUnit(std::string_view heading) {
  const std::size_t open = heading.find_last_of("([");
  if (open == std::string_view::npos || !(heading.ends_with(')') || heading.ends_with(']'))) {
    return {std::string(heading)};
  }
  const std::string_view unit = heading.substr(open + 1, heading.size() - open - 2);
  if (IsNumber(unit)) return {std::string(heading)};
  return {std::string(heading.substr(0, open)), std::string(Trim(unit))};
}

std::string OtherUnit(const std::string& unit) {
  return fmt::format("the spec's unit is {}, and nothing is converted", Quote(unit));
}

enum class Spelling { kExact, kFolded, kWithUnit };

std::string HeadingKey(const std::string& heading, Spelling spelling) {
  if (spelling == Spelling::kExact) return heading;
  return FoldName(spelling == Spelling::kFolded ? heading : SplitUnit(heading).name);
}

}  // namespace

std::vector<int> Reader::FindHeader(const std::vector<Wanted>& wanted) {
  has_spec_ = true;
  absl::flat_hash_set<std::string> names;
  for (const Wanted& column : wanted) names.insert(FoldName(HeadingFor(column.name)));
  int best = 0;
  std::size_t most = 0;
  for (int row = 0; row < std::min(sheet_.size(), kHeaderSearchRows) && most < names.size(); ++row) {
    absl::flat_hash_set<std::string> found;
    for (int column = 0; column < sheet_.width(row); ++column) {
      for (const Spelling spelling : {Spelling::kFolded, Spelling::kWithUnit}) {
        const std::string key = HeadingKey(std::string(Text(row, column)), spelling);
        if (names.contains(key)) found.insert(key);
      }
    }
    if (found.size() > most) best = row;
    most = std::max(most, found.size());
  }
  if (most == 0) {
    GuessHeader();
  } else {
    SetHeader(best);
  }
  return Claim(wanted);
}

void Reader::GuessHeader() {
  std::vector<int> filled(std::min(sheet_.size(), kHeaderSearchRows));
  std::vector<bool> has_number(filled.size());
  for (int row = 0; row < std::ssize(filled); ++row) {
    for (int column = 0; column < sheet_.width(row); ++column) {
      filled[row] += Text(row, column).empty() ? 0 : 1;
      if (IsNumber(Text(row, column))) has_number[row] = true;
    }
  }
  const int fullest = std::ranges::max(filled);
  std::optional<int> best;
  for (int row = 0; row < std::ssize(filled); ++row) {
    if (!has_number[row] && (!best || filled[row] > filled[*best])) best = row;
    if (has_number[row] && best && 2 * std::min(filled[row], filled[*best]) > fullest) break;
  }
  if (!best) Refuse("no row names the columns");
  SetHeader(best.value_or(0));
}

void Reader::SetHeader(int row) {
  header_ = row;
  for (int column = 0; column < sheet_.width(row); ++column) headings_.emplace_back(Text(row, column));
  claimed_.assign(headings_.size(), false);
  for (const std::string& name : sheet_.options().ignore) {
    const bool exact_exists = std::ranges::find(headings_, name) != headings_.end();
    bool found = false;
    for (int column = 0; column < std::ssize(headings_); ++column) {
      if (exact_exists ? headings_[column] != name : FoldName(headings_[column]) != FoldName(name)) continue;
      claimed_[column] = found = true;
    }
    if (!found) RefuseAbsent(Quote(name) + ", which --ignore names");
  }
}

const std::string& Reader::HeadingFor(const std::string& name) const {
  const auto renamed = sheet_.options().columns.find(name);
  return renamed == sheet_.options().columns.end() ? name : renamed->second;
}

std::vector<int> Reader::Claim(const std::vector<Wanted>& wanted) {
  std::vector<int> columns(wanted.size(), kNoColumn);
  for (const Spelling spelling : {Spelling::kExact, Spelling::kFolded, Spelling::kWithUnit}) {
    absl::flat_hash_map<std::string, std::vector<int>> by_key;
    for (const int column : Unclaimed()) by_key[HeadingKey(headings_[column], spelling)].push_back(column);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const std::string& name = HeadingFor(wanted[i].name);
      const auto found = by_key.find(spelling == Spelling::kExact ? name : FoldName(name));
      if (name.empty() || columns[i] != kNoColumn || found == by_key.end()) continue;
      const int column = columns[i] = found->second[0];
      const std::string fix = fmt::format("Rename it, or say which with --column {}=HEADING", wanted[i].name);
      if (found->second.size() > 1) {
        Refuse(header_, found->second[1],
               fmt::format("both this and column {} could be {}. {}", ColumnLetters(column), Quote(name), fix));
      } else if (claimed_[column]) {
        Refuse(header_, column, fmt::format("this could be {} or another name in the spec. {}", Quote(name), fix));
      } else if (spelling == Spelling::kWithUnit && !wanted[i].unit.empty() &&
                 SplitUnit(headings_[column]).unit != wanted[i].unit) {
        Refuse(header_, column, OtherUnit(wanted[i].unit) + ". " + fix);
      } else if (spelling == Spelling::kWithUnit && wanted[i].unit.empty()) {
        Note(fmt::format("Read column {} as {}.", Quote(headings_[column]), Quote(name)));
      }
      claimed_[column] = true;
      if (!wanted[i].unit.empty()) units_[column] = wanted[i].unit;
      units_by_name_[wanted[i].name] = wanted[i].unit.empty() ? SplitUnit(headings_[column]).unit : wanted[i].unit;
    }
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (columns[i] == kNoColumn && sheet_.options().columns.contains(wanted[i].name)) {
      RefuseAbsent(Quote(HeadingFor(wanted[i].name)) + ", which --column names");
    }
  }
  return columns;
}

std::vector<int> Reader::ClaimStddevs(const std::vector<std::string>& names) {
  std::vector<int> columns(names.size(), kNoColumn);
  for (const char* suffix : kStddevSuffixes) {
    std::vector<Wanted> wanted;
    for (std::size_t i = 0; i < names.size(); ++i) wanted.push_back({columns[i] == kNoColumn ? names[i] + suffix : ""});
    const std::vector<int> found = Claim(wanted);
    for (std::size_t i = 0; i < names.size(); ++i) columns[i] = std::max(columns[i], found[i]);
  }
  for (std::size_t i = 0; has_spec_ && i < names.size(); ++i) {
    if (columns[i] == kNoColumn) continue;
    const std::string unit = SplitUnit(headings_[columns[i]]).unit;
    const std::string& own = units_by_name_[names[i]];
    if (unit.empty() || unit == own || (own.empty() && unit.find('%') == std::string::npos)) continue;
    Refuse(header_, columns[i],
           "an error bar must be in the unit of " + Quote(names[i]) + ", and nothing is converted");
  }
  return columns;
}

std::vector<int> Reader::Unclaimed() const {
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(headings_); ++column) {
    if (!claimed_[column] && !headings_[column].empty()) columns.push_back(column);
  }
  return columns;
}

void Reader::NoteUnclaimed() {
  std::vector<std::string> names;
  for (const int column : Unclaimed()) names.push_back(Quote(headings_[column]));
  if (!names.empty()) Note(fmt::format("Ignored columns that are not in the spec: {}.", fmt::join(names, ", ")));
}

std::vector<int> Reader::DataRows() {
  std::vector<int> rows;
  std::vector<int> skipped;
  for (int row = header_ + 1; row < sheet_.size(); ++row) {
    int first = kNoColumn;
    int filled = 0;
    int labels = 0;
    bool repeats_header = true;
    for (int column = 0; column < sheet_.width(row); ++column) {
      if (Text(row, column).empty()) continue;
      if (filled++ == 0) first = column;
      repeats_header = repeats_header && Text(row, column) == Text(header_, column);
      // Only a row that might be skipped is worth the look-up.
      if (repeats_header || row == header_ + 1) labels += IsLabel(row, column) ? 1 : 0;
    }
    const bool comment = filled == 1 && Text(row, first).starts_with("# ") && !IsLabel(row, first);
    const bool units = row == header_ + 1 && labels == 0 && IsUnits(row);
    if (units) CheckUnits(row);
    if (comment || units || (repeats_header && filled > std::max(1, labels)) || IsSummary(row, first)) {
      skipped.push_back(row);
      continue;
    }
    CheckWidth(row);
    rows.push_back(row);
  }
  NoteSkipped(skipped, "headings, units, totals or comments");
  return rows;
}

bool Reader::IsLabel(int row, int column) const {
  const auto known = labels_.find(column);
  return known != labels_.end() && known->second.folded.contains(FoldLabel(Text(row, column)));
}

// A row that opens with "Total" or "Mean", unless that is one of its column's labels.
bool Reader::IsSummary(int row, int column) {
  if (!IsSummaryWord(Text(row, column)) || IsLabel(row, column)) return false;
  std::vector<RowKind>& kinds = kinds_[column];
  if (kinds.empty()) {
    std::vector<std::string_view> cells;
    for (int other = header_ + 1; other < sheet_.size(); ++other) cells.push_back(Text(other, column));
    kinds = FindSummaries(cells);
  }
  const RowKind kind = kinds[row - header_ - 1];
  // Without a spec the word may yet become a label, and in a column that is read it is refused anyway.
  if (kind == RowKind::kDoubtful && has_spec_ && (column >= std::ssize(claimed_) || !claimed_[column])) {
    Refuse(row, column,
           Quote(std::string(Text(row, column))) +
               " may head a summary of other rows. If so delete the row, and if not hide the column with --ignore");
  }
  return kind == RowKind::kSummary;
}

void Reader::CheckUnits(int row) {
  for (const auto& [column, unit] : units_) {
    std::string_view text = Text(row, column);
    if (text.starts_with('(') || text.starts_with('[')) text = Trim(text.substr(1, text.size() - 2));
    if (!text.empty() && text != "-" && text != unit) Refuse(row, column, OtherUnit(unit));
  }
}

// A row without a number that has text, such as "mg" or "-", where the next row has a number.
bool Reader::IsUnits(int row) const {
  bool text_above_number = false;
  for (int column = 0; column < sheet_.width(row) && row + 1 < sheet_.size(); ++column) {
    const std::string_view text = Text(row, column);
    const bool opens_with_digit = text.find_first_of("0123456789") == 0 && !text.starts_with("1/");
    if (IsNumber(text) || opens_with_digit || (text != "-" && ParseWord(text) != Word::kOther)) return false;
    text_above_number = text_above_number || (!text.empty() && IsNumber(Text(row + 1, column)));
  }
  return text_above_number;
}

// A separator too many, such as an unquoted decimal comma, shifts every cell after it.
void Reader::CheckWidth(int row) {
  if (sheet_.width(row) <= sheet_.width(header_)) return;
  for (int column = sheet_.width(row) - 1; column >= 0; --column) {
    if (column < std::ssize(headings_) && !headings_[column].empty()) return;
    if (Text(row, column).empty()) continue;
    Refuse(row, column,
           fmt::format("{} has no heading. If the row has a {} within a cell, put that cell in quotes",
                       Quote(std::string(Text(row, column))), Quote(std::string(1, sheet_.separator()))));
    return;
  }
}

}  // namespace sonde::sheets
