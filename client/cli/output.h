// What commands print. Results go to standard output; notes, warnings and progress go to standard error.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace sonde::cli {

// Users' text with the characters that could drive a terminal, or start a line, written as escapes.
std::string Printable(const std::string& text);

// An estimate, to `digits` significant digits.
std::string Rounded(double number, int digits = 4);

// An estimate, to the second digit of its uncertainty.
std::string RoundedBy(double number, double stddev);

// A setting or a measurement in full: a label, or the shortest decimal that reads back as the same number.
std::string Exact(double number);
std::string Exact(const google::protobuf::Value& value);

// "1 trial", "2 trials".
std::string Count(std::size_t count, const std::string& noun);

// "2031-05-17 14:03:59", in the user's time zone.
std::string LocalTime(std::int64_t unix_seconds);

// A message on one line, with the field names of the protos and with zeros written out.
std::string ToJson(const google::protobuf::Message& message);

// Each prints one line, and all but PrintJson make it Printable. Thread-safe.
void PrintLine(const std::string& line = "");
void PrintJson(const google::protobuf::Message& message);
void Note(const std::string& line);
void Warn(const std::string& line);

// Aligns the rows under the header, with numbers to the right. Leaves out a column that has rows but no content.
using Row = std::vector<std::string>;
void PrintTable(const Row& header, const std::vector<Row>& rows);

// While it lives, shows that work goes on: on a terminal as a line that is redrawn, once half a second has passed,
// and elsewhere as a new line every half minute. Thread-safe.
class Progress {
 public:
  // `total` is the number of steps, or 0 if that is unknown.
  explicit Progress(std::string label, std::size_t total = 0);
  ~Progress();

  void Advance(std::size_t steps = 1);

 private:
  void Show();
  std::string Line(double seconds) const;

  const std::string label_;
  const std::size_t total_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::size_t done_ = 0;
  bool over_ = false;
  std::thread painter_;
};

// The outcome of `work`, which shows as `label` while it takes.
template <typename Work>
auto WithProgress(const std::string& label, const Work& work) {
  const Progress progress(label);
  return work();
}

}  // namespace sonde::cli
