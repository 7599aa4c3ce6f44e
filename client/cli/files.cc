#include "cli/files.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/errors.h"
#include "cli/output.h"
#include "cli/values.h"

namespace sonde::cli {

absl::Status WriteFile(const std::string& path, const std::string& content) {
  std::ofstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::ostream& stream = path == "-" ? std::cout : file;
  return stream << content << std::flush ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write " + path);
}

absl::Status CheckWritable(const std::string& path) {
  if (path == "-") return absl::OkStatus();
  const bool existed = std::filesystem::exists(path);
  if (!std::ofstream(path, std::ios::app)) return absl::ErrnoToStatus(errno, "cannot write " + path);
  if (!existed) std::filesystem::remove(path);
  return absl::OkStatus();
}

void PrintNotes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) Note(note);
}

Argument SheetArguments::decimal() { return {"--decimal MARK", &decimal_, "The decimal mark of the CSV file: . or ,"}; }

Usage SheetArguments::AddTo(Usage usage) {
  usage.arguments.push_back(decimal());
  usage.arguments.push_back({"--column NAME=HEADING", &columns_, "The column that holds a parameter or response"});
  usage.arguments.push_back({"--ignore HEADING", &ignore_, "A column to pass over"});
  return usage;
}

absl::StatusOr<sheets::Sheet> SheetArguments::Load(const std::string& path) const {
  sheets::SheetOptions options{.ignore = ignore_};
  if (!decimal_.empty()) {
    SONDE_ASSIGN_OR_RETURN(options.decimal_mark, DecimalMark());
  }
  SONDE_ASSIGN_OR_RETURN(const Assignments columns, ParseAssignments(columns_));
  options.columns.insert(columns.begin(), columns.end());
  return sheets::Sheet::Load(path, std::move(options));
}

absl::StatusOr<char> SheetArguments::DecimalMark() const {
  if (decimal_.empty()) return '.';
  if (decimal_ == "." || decimal_ == ",") return decimal_.front();
  return absl::InvalidArgumentError("--decimal is " + Quote(decimal_) + ", but must be . or ,");
}

}  // namespace sonde::cli
