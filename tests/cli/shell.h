// Uses `sonde` as a person would, in a scratch folder with a scratch store.
#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "harness/processes.h"
#include "sonde/v1/service.pb.h"
#include "support/testing.h"

namespace sonde::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Shell : public ::testing::Test {
 protected:
  using Words = std::vector<std::string>;

  // `line` is split at spaces, and the words of `rest` follow as they are.
  Outcome Try(const std::string& line, const Words& rest = {}) const {
    Words command = absl::StrSplit(line, ' ');
    command.insert(command.begin(), Program("sonde"));
    command.insert(command.end(), rest.begin(), rest.end());
    return RunProgram(command, folder_.path(),
                      {"XDG_DATA_HOME=" + folder_ / "data", "TMPDIR=" + folder_.path().string()});
  }

  // Standard output of a command that must succeed.
  std::string Sonde(const std::string& line, const Words& rest = {}) const {
    const Outcome outcome = Try(line, rest);
    if (outcome.exit_code != 0) throw std::runtime_error("sonde " + line + ": " + outcome.err);
    return outcome.out;
  }

  // Standard error of a command that must fail.
  std::string Refusal(const std::string& line, const Words& rest = {}) const {
    const Outcome outcome = Try(line, rest);
    EXPECT_THAT(outcome.exit_code, ::testing::AnyOf(1, 2)) << line;
    return outcome.err;
  }

  template <typename Message>
  Message Reply(const std::string& line, const Words& rest = {}) const {
    return Json("$0", Sonde("--json " + line, rest));
  }

  std::vector<v1::Trial> Trials(const std::string& session_and_options) const {
    const auto reply = Reply<v1::ListTrialsResponse>("trials " + session_and_options);
    return {reply.trials().begin(), reply.trials().end()};
  }

  void Write(const std::string& name, const std::string& text) const { std::ofstream(folder_ / name) << text; }

  std::string Read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder_ / name).rdbuf();
    return text.str();
  }

  static double Setting(const v1::Trial& trial, const std::string& name) {
    return trial.point().fields().at(name).number_value();
  }
  static std::string Label(const v1::Trial& trial, const std::string& name) {
    return trial.point().fields().at(name).string_value();
  }

  TempDir folder_;
};

}  // namespace sonde::test
