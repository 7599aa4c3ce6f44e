#include "cli/output.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cwchar>
#include <cwctype>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"

namespace sonde::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

std::mutex terminal_mutex;
bool progress_is_drawn = false;

// Writes over the progress line, if there is one.
void Emit(std::FILE* stream, const std::string& text, bool is_progress = false) {
  const std::lock_guard lock(terminal_mutex);
  if (progress_is_drawn) std::fputs(kEraseLine, stderr);
  progress_is_drawn = is_progress;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

// Calls visit(character, its bytes) along UTF-8 text. A stray byte is the character -1.
template <typename Visitor>
void ForEachCharacter(const std::string& text, const Visitor& visit) {
  for (std::size_t at = 0; at < text.size();) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t read = std::mbrtowc(&character, &text[at], text.size() - at, &state);
    const bool valid = read <= text.size() - at;
    const std::size_t length = valid && read > 0 ? read : 1;
    visit(valid ? static_cast<int>(character) : -1, std::string_view(text).substr(at, length));
    at += length;
  }
}

bool ReordersText(int character) {
  return (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

std::size_t Width(const std::string& text) {
  std::size_t width = 0;
  ForEachCharacter(text, [&](int character, std::string_view) { width += std::max(0, wcwidth(character)); });
  return width;
}

struct Layout {
  std::size_t width = 0;
  bool filled = false;
  bool numeric = true;
};

std::string Clock(double seconds) {
  const auto whole = static_cast<long>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string Printable(const std::string& text) {
  std::string safe;
  ForEachCharacter(text, [&](int character, std::string_view bytes) {
    if (character == '\n') {
      safe += "\\n";
    } else if (character < 0 || std::iswcntrl(character) != 0 || ReordersText(character)) {
      for (const char byte : bytes) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else {
      safe += bytes;
    }
  });
  return safe;
}

std::string Rounded(double number, int digits) {
  const bool whole = std::abs(number) >= std::pow(10, digits - 1) && std::abs(number) < 1e9;
  return whole ? fmt::format("{:.0f}", number) : fmt::format("{:.{}g}", number, digits);
}

std::string RoundedBy(double number, double stddev) {
  if (number == 0 || stddev <= 0) return Rounded(number);
  const double digits = std::floor(std::log10(std::abs(number))) - std::floor(std::log10(stddev)) + 2;
  return Rounded(number, static_cast<int>(std::clamp(digits, 1.0, 15.0)));
}

std::string Exact(double number) { return fmt::format("{}", number); }

std::string Exact(const google::protobuf::Value& value) {
  return value.has_number_value() ? Exact(value.number_value()) : value.string_value();
}

std::string Count(std::size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string LocalTime(std::int64_t unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(unix_seconds), absl::LocalTimeZone());
}

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return json;
}

void PrintLine(const std::string& line) { Emit(stdout, Printable(line) + "\n"); }
void PrintJson(const google::protobuf::Message& message) { Emit(stdout, ToJson(message) + "\n"); }
void Note(const std::string& line) { Emit(stderr, Printable(line) + "\n"); }
void Warn(const std::string& line) { Note("warning: " + line); }

void PrintTable(const Row& header, const std::vector<Row>& rows) {
  std::vector<Layout> columns;
  for (const std::string& title : header) columns.push_back({.width = Width(Printable(title)), .filled = rows.empty()});
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].empty()) continue;
      double number = 0;
      Layout& column = columns.at(i);
      column = {std::max(column.width, Width(Printable(row[i]))), true,
                column.numeric && absl::SimpleAtod(row[i].substr(0, row[i].find('%')), &number)};
    }
  }
  std::string text;
  const auto append = [&](const Row& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!columns.at(i).filled) continue;
      const std::string cell = Printable(row[i]);
      const std::string padding(columns[i].width - Width(cell), ' ');
      line += (columns[i].numeric ? padding + cell : cell + padding) + "  ";
    }
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + "\n";
  };
  append(header);
  for (const Row& row : rows) append(row);
  Emit(stdout, text);
}

Progress::Progress(std::string label, std::size_t total)
    : label_(std::move(label)), total_(total), painter_([this] { Show(); }) {}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    over_ = true;
  }
  finished_.notify_one();
  painter_.join();
  Emit(stderr, "");
}

void Progress::Advance(std::size_t steps) {
  const std::lock_guard lock(mutex_);
  done_ += steps;
}

void Progress::Show() {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const std::chrono::milliseconds period(terminal ? 500 : 30'000);
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!finished_.wait_for(lock, period, [this] { return over_; })) {
    const std::string line = Line(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    Emit(stderr, terminal ? line : line + "\n", terminal);
  }
}

std::string Progress::Line(double seconds) const {
  constexpr std::size_t kCells = 20;
  const std::string label = Printable(label_);
  if (total_ == 0 || done_ == 0) return fmt::format("{}  {}", label, Clock(seconds));
  const std::size_t done = std::min(done_, total_);
  return fmt::format("{} [{:<{}}] {}/{}  {}, about {} left", label, std::string(kCells * done / total_, '#'), kCells,
                     done, total_, Clock(seconds), Clock(seconds * (total_ - done) / done));
}

}  // namespace sonde::cli
