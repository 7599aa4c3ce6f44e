// Helpers for every test.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/substitute.h"

namespace sonde::test {

// Converts to any message: `v1::SessionSpec spec = Json(R"({"budget": $0})", 10)`.
class Json {
 public:
  template <typename... Args>
  explicit Json(const std::string& format, const Args&... args) : text_(absl::Substitute(format, args...)) {}

  template <std::derived_from<google::protobuf::Message> Message>
  operator Message() const {  // NOLINT(google-explicit-constructor)
    Message message;
    const auto status = google::protobuf::util::JsonStringToMessage(text_, &message);
    if (!status.ok()) throw std::invalid_argument(status.ToString() + " in " + text_);
    return message;
  }

 private:
  std::string text_;
};

// The value, or a failed test.
template <typename T>
T Ok(absl::StatusOr<T> outcome) {
  if (!outcome.ok()) throw std::runtime_error(outcome.status().ToString());
  return *std::move(outcome);
}

// Matches a Status with this code whose message contains `text`.
MATCHER_P2(IsError, code, text, "") { return arg.code() == code && arg.ToString().find(text) != std::string::npos; }

// A new folder that goes with the object.
class TempDir {
 public:
  TempDir() {
    std::string pattern = std::filesystem::temp_directory_path() / "sonde-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    path_ = pattern;
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace sonde::test
