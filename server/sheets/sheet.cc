#include "sheets/sheet.h"

#include <csv.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "sheets/cells.h"

namespace sonde::sheets {

namespace {

// Two stray quotation marks, such as ditto marks, make valid CSV that hides the rows between them in one cell. That
// cell then has a row's worth of separators for each line break, and numbers between them.
bool HoldsRows(const Sheet& sheet, int row, int column, char separator) {
  const std::string_view cell = sheet.cell(row, column);
  const auto breaks = std::max(std::ranges::count(cell, '\n'), std::ranges::count(cell, '\r'));
  if (breaks == 0 || sheet.width(row) < 2 || std::ranges::count(cell, separator) != breaks * (sheet.width(row) - 1))
    return false;
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(cell), absl::ByAnyChar(std::string{separator, '\r', '\n'}));
  return std::ranges::any_of(parts, [](const std::string& part) { return IsNumber(Trim(part)); });
}

}  // namespace

// Feeds libcsv, and stores its cells in a Sheet.
class Sheet::Parser {
 public:
  Parser(Sheet& sheet, char separator) : sheet_(sheet) {
    csv_init(&csv_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&csv_, separator);
    sheet_.separator_ = separator;
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&csv_); }

  // False at a quoted cell that does not end properly. Reading on would swallow the rows after it.
  bool Parse(std::string_view text) {
    while (true) {
      text.remove_prefix(csv_parse(&csv_, text.data(), text.size(), OnCell, OnRow, this));
      if (text.empty()) return csv_fini(&csv_, OnCell, OnRow, this) == 0;
      if (csv_.quoted != 0) return false;
      // A quotation mark within an unquoted cell, as in 2" wafer, is plain text.
      const int strict = csv_get_opts(&csv_);
      csv_set_opts(&csv_, strict & ~CSV_STRICT);
      csv_parse(&csv_, text.data(), 1, OnCell, OnRow, this);
      csv_set_opts(&csv_, strict);
      text.remove_prefix(1);
    }
  }

  std::string Position() const { return fmt::format("row {}, column {}", number_, ColumnLetters(width_)); }

  // The separator that gives the most rows of one width. A comma may be a decimal mark, so it loses ties.
  static char FindSeparator(std::string_view text) {
    constexpr std::size_t kSampleBytes = 1 << 16;
    char best = ',';
    int most = 0;
    for (const char separator : {'\t', ';', ','}) {
      Sheet sample;
      Parser(sample, separator).Parse(text.substr(0, kSampleBytes));
      std::map<std::uint32_t, int> rows_by_width;
      for (const Row& row : sample.rows_) {
        if (row.width < 2 || ++rows_by_width[row.width] <= most) continue;
        most = rows_by_width[row.width];
        best = separator;
      }
    }
    return best;
  }

 private:
  static void OnCell(void* data, std::size_t size, void* self) {
    Parser& parser = *static_cast<Parser*>(self);
    std::string_view cell(static_cast<const char*>(data), size);
    if (cell.starts_with('\'') && LooksLikeFormula(cell)) cell.remove_prefix(1);
    parser.filled_ = parser.filled_ || !Trim(cell).empty();
    parser.sheet_.text_ += cell;
    parser.sheet_.starts_.push_back(parser.sheet_.text_.size());
    ++parser.width_;
  }

  static void OnRow(int terminator, void* self) {
    Parser& parser = *static_cast<Parser*>(self);
    const bool ends_crlf = terminator == '\n' && parser.terminator_ == '\r' && parser.width_ == 0;
    if (parser.filled_) {
      const std::size_t first = parser.sheet_.starts_.size() - 1 - parser.width_;
      parser.sheet_.rows_.push_back({first, static_cast<std::uint32_t>(parser.width_), parser.number_});
    }
    if (!ends_crlf) ++parser.number_;
    parser.terminator_ = terminator;
    parser.width_ = 0;
    parser.filled_ = false;
  }

  Sheet& sheet_;
  csv_parser csv_{};
  int number_ = 1;
  int width_ = 0;
  int terminator_ = 0;
  bool filled_ = false;
};

absl::StatusOr<Sheet> Sheet::Load(const std::string& path, SheetOptions options) {
  SONDE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  return Parse(path, bytes, std::move(options));
}

absl::StatusOr<Sheet> Sheet::Parse(std::string name, std::string_view bytes, SheetOptions options) {
  const auto refuse = [&](const std::string& problem) {
    return Error(absl::StatusCode::kInvalidArgument, "INVALID_SHEET", name + problem);
  };
  if (utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), nullptr, 0, {}) <
      0) {
    return refuse(" is not UTF-8 text. In your spreadsheet, save it as \"CSV UTF-8\"");
  }
  if (constexpr std::string_view kMark = "\ufeff"; bytes.starts_with(kMark)) bytes.remove_prefix(kMark.size());

  Sheet sheet;
  sheet.text_.reserve(bytes.size());
  if (Parser parser(sheet, Parser::FindSeparator(bytes)); !parser.Parse(bytes)) {
    return refuse(fmt::format(", {}: a cell that opens with \" must close with \", and double any \" within it",
                              parser.Position()));
  }
  if (sheet.size() == 0) return refuse(" is empty");
  for (int row = 0; row < sheet.size(); ++row) {
    for (int column = 0; column < sheet.width(row); ++column) {
      if (!HoldsRows(sheet, row, column, sheet.separator_)) continue;
      return refuse(
          fmt::format(", row {}, column {}: the \" that opens this cell takes in the next row too. If it is "
                      "a ditto mark or part of a note, remove it",
                      sheet.number(row), ColumnLetters(column)));
    }
  }
  sheet.name_ = std::move(name);
  sheet.options_ = std::move(options);
  return sheet;
}

std::string_view Sheet::cell(int row, int column) const {
  if (column < 0 || column >= width(row)) return {};
  const std::size_t index = rows_[row].first + column;
  return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const std::size_t size = file ? std::fread(block.data(), 1, block.size(), file.get()) : 0) {
    bytes.append(block.data(), size);
  }
  if (file && std::ferror(file.get()) == 0) return bytes;
  return Error(absl::StatusCode::kInvalidArgument, "UNREADABLE_FILE",
               fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
}

std::string ColumnLetters(int column) {
  return (column < 26 ? "" : ColumnLetters(column / 26 - 1)) + static_cast<char>('A' + column % 26);
}

}  // namespace sonde::sheets
