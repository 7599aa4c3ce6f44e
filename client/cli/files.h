// The files that commands read and write.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "sheets/sheet.h"

namespace sonde::cli {

// Replaces the file's content. The path "-" is standard output.
absl::Status WriteFile(const std::string& path, const std::string& content);

// Finds out before long work whether its output can be written, and changes nothing.
absl::Status CheckWritable(const std::string& path);

void PrintNotes(const std::vector<std::string>& notes);

// The options of a command that reads or writes CSV.
class SheetArguments {
 public:
  // Appends --decimal, --column and --ignore.
  Usage AddTo(Usage usage);
  // --decimal alone, for a command that only writes.
  Argument decimal();

  absl::StatusOr<sheets::Sheet> Load(const std::string& path) const;
  // The mark to write with.
  absl::StatusOr<char> DecimalMark() const;

 private:
  std::string decimal_;
  std::vector<std::string> columns_;
  std::vector<std::string> ignore_;
};

}  // namespace sonde::cli
