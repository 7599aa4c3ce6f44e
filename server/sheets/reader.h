// Finds the table in a sheet and reads its cells. Problems are collected, so that one refusal lists them all.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/errors.h"
#include "sheets/read.h"
#include "sheets/sheet.h"
#include "sheets/summaries.h"

namespace sonde::sheets {

inline constexpr int kNoColumn = -1;  // reads as empty cells

// A column that is looked for.
struct Wanted {
  std::string name;
  std::string unit;  // if set, a heading that gives another unit in brackets is another column
};

class Reader {
 public:
  Reader(const Sheet& sheet, Notes* notes) : sheet_(sheet), notes_(notes) {}

  // Takes as the header the row that has most of `wanted`, and returns the column of each.
  std::vector<int> FindHeader(const std::vector<Wanted>& wanted);
  // Takes as the header the fullest row of text above the numbers, for a file without a spec.
  void GuessHeader();

  // Returns the column of each of `wanted`, among those not yet claimed. A heading that is spelled exactly comes
  // first, then one that differs in case or spaces, then one that adds a unit in brackets.
  std::vector<int> Claim(const std::vector<Wanted>& wanted);
  int Claim(const std::string& name) { return Claim(std::vector<Wanted>{{name}})[0]; }
  // The column of each name's error bars: NAME_stddev, or "sd", "std" or "stdev" in its place.
  std::vector<int> ClaimStddevs(const std::vector<std::string>& names);
  void ClaimColumn(int column) { claimed_[column] = true; }
  std::vector<int> Unclaimed() const;
  void NoteUnclaimed();

  // Prepares Label(), and keeps a label such as "mean" from being taken for a summary. `parameter` must outlive this.
  void ExpectLabels(int column, const v1::Parameter& parameter);
  // Keeps a column of free text from saying which decimal mark the file has.
  void ExpectText(int column) { labels_.try_emplace(column); }

  // The rows below the header, without comments, totals, units and repeats of the header.
  std::vector<int> DataRows();

  const std::string& heading(int column) const { return headings_[column]; }
  std::string_view Text(int row, int column) const;  // trimmed
  // These record a problem and return nothing if the cell is empty or something else.
  std::optional<double> Number(int row, int column);
  std::optional<double> Setting(int row, int column, const v1::Parameter& parameter);
  const std::string* Label(int row, int column, const v1::Parameter& parameter);
  std::optional<double> Stddev(int row, int column);

  void Refuse(const std::string& problem);
  void Refuse(int row, int column, const std::string& problem);
  void RefuseAbsent(const std::string& what);  // there is no column for it
  absl::Status status() const { return violations_.ToStatus("INVALID_SHEET"); }

  void Note(const std::string& note);
  void NoteSkipped(const std::vector<int>& rows, const std::string& why);

 private:
  // Which decimal marks some cells can only be read with.
  struct Marks {
    bool point = false;
    bool comma = false;
  };

  struct Labels {
    absl::flat_hash_map<std::string_view, const std::string*> exact;
    absl::flat_hash_map<std::string, std::vector<std::string>> folded;
  };

  void SetHeader(int row);
  const std::string& HeadingFor(const std::string& name) const;
  bool IsLabel(int row, int column) const;
  bool IsSummary(int row, int column);
  bool IsUnits(int row) const;
  void CheckUnits(int row);
  void CheckWidth(int row);
  Marks MarksIn(int column);
  char DecimalMark(int column, char seen);

  const Sheet& sheet_;
  Notes* notes_;
  Violations violations_;
  int header_ = 0;
  std::vector<std::string> headings_;
  std::vector<bool> claimed_;
  bool has_spec_ = false;
  std::map<std::string, std::string> units_by_name_;  // the spec's, or else the heading's
  // By column.
  std::map<int, std::string> units_;
  absl::flat_hash_map<int, Labels> labels_;
  absl::flat_hash_map<int, Marks> marks_;                 // as needed
  absl::flat_hash_map<int, std::vector<RowKind>> kinds_;  // as needed
};

// "row 4", or "rows 4-9, 12". A long list is cut short.
std::string DescribeRows(const std::vector<int>& numbers);

}  // namespace sonde::sheets
