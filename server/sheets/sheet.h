// A CSV file as rows of text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace sonde::sheets {

// What a user can say about a file that does not speak for itself. Messages name these as the command line's flags.
struct SheetOptions {
  char decimal_mark = 0;                       // --decimal: '.' or ','. By default the file's numbers decide.
  std::map<std::string, std::string> columns;  // --column: a name in the spec, and its heading in the file
  std::vector<std::string> ignore;             // --ignore: headings to pass over
};

// The rows of a UTF-8 file, separated by commas, semicolons or tabs. Empty rows are left out.
class Sheet {
 public:
  static absl::StatusOr<Sheet> Load(const std::string& path, SheetOptions options = {});
  // `name` stands for the file in messages.
  static absl::StatusOr<Sheet> Parse(std::string name, std::string_view bytes, SheetOptions options = {});

  const std::string& name() const { return name_; }
  const SheetOptions& options() const { return options_; }
  char separator() const { return separator_; }

  int size() const { return static_cast<int>(rows_.size()); }
  int width(int row) const { return static_cast<int>(rows_[row].width); }
  // Empty past the row's end. The apostrophe that guards a formula is removed.
  std::string_view cell(int row, int column) const;
  // The row's number as a spreadsheet shows it.
  int number(int row) const { return rows_[row].number; }

 private:
  class Parser;
  struct Row {
    std::size_t first;  // in `starts_`
    std::uint32_t width;
    int number;
  };

  std::string name_;
  SheetOptions options_;
  char separator_ = ',';
  std::string text_;  // all cells, end to end
  std::vector<std::size_t> starts_ = {0};
  std::vector<Row> rows_;
};

// A file's bytes, or an error that names it.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// A column's name in a spreadsheet: "A" for 0, "AA" for 26.
std::string ColumnLetters(int column);

}  // namespace sonde::sheets
