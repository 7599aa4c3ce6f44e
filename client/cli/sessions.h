// Reading sessions and showing trials, for every command that does.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sonde/client.h"

namespace sonde::cli {

absl::StatusOr<v1::Session> GetSession(const Client& client, const std::string& session_id);

// All pages as one.
absl::StatusOr<v1::ListTrialsResponse> AllTrials(const Client& client, v1::ListTrialsRequest request);

// Lets people type the number that starts a trial's id, as 17 for 17-kqzvbnxt. Any other word is returned as it is.
absl::StatusOr<std::string> FullTrialId(const Client& client, const std::string& session_id, const std::string& word);

// "pending", "completed" and so on.
std::string StateName(const v1::Trial& trial);

// The titles and cells of a table of trials: id, settings, then what was measured or, for `suggestions`, is expected.
std::vector<std::string> TrialTitles(const v1::SessionSpec& spec, bool suggestions = false);
std::vector<std::string> TrialCells(const v1::SessionSpec& spec, const v1::Trial& trial, bool suggestions = false);

template <typename Trials>
std::vector<std::vector<std::string>> TrialRows(const v1::SessionSpec& spec, const Trials& trials,
                                                bool suggestions = false) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(trials.size());
  for (const v1::Trial& trial : trials) rows.push_back(TrialCells(spec, trial, suggestions));
  return rows;
}

// One line: "trial 7: kelvin=512.5 -> hardness=61.2".
std::string TrialLine(const v1::SessionSpec& spec, const v1::Trial& trial);

// A parameter's or response's name, with its unit if it has one.
template <typename Named>
std::string Title(const Named& item) {
  return item.unit().empty() ? item.name() : item.name() + " (" + item.unit() + ")";
}

}  // namespace sonde::cli
