#include "cli/sessions.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/errors.h"
#include "cli/output.h"

namespace sonde::cli {
namespace {

std::string SettingCell(const v1::Trial& trial, const std::string& name) {
  const auto value = trial.point().fields().find(name);
  return value == trial.point().fields().end() ? "" : Exact(value->second);
}

std::string MeasuredCell(const v1::Trial& trial, const std::string& name) {
  if (const auto series = trial.series().find(name); series != trial.series().end()) {
    return Count(series->second.values_size() - series->second.gaps_size(), "value");
  }
  if (const auto value = trial.values().find(name); value != trial.values().end()) {
    const auto stddev = trial.stddevs().find(name);
    return Exact(value->second) + (stddev == trial.stddevs().end() ? "" : " ± " + Exact(stddev->second));
  }
  return std::ranges::count(trial.missing(), name) > 0 ? "missing" : "";
}

void AddMeasured(const v1::SessionSpec& spec, const v1::Trial& trial, Row& cells) {
  for (const v1::Response& response : spec.responses()) cells.push_back(MeasuredCell(trial, response.name()));
  cells.push_back(StateName(trial) + (trial.excluded() ? ", excluded" : ""));
  cells.push_back(trial.failure().reason());
}

void AddExpected(const v1::SessionSpec& spec, const v1::Trial& trial, Row& cells) {
  const v1::Explanation& why = trial.explanation();
  int output = 0;
  for (const v1::Response& response : spec.responses()) {
    const bool known =
        !response.has_axis() && output < why.mean_size() && std::ranges::count(why.unknown(), output) == 0;
    cells.push_back(known ? RoundedBy(why.mean(output), why.stddev(output)) + " ± " + Rounded(why.stddev(output), 2)
                          : "");
    output += response.has_axis() ? response.axis().values_size() : 1;
  }
  std::string source = absl::AsciiStrToLower(v1::Explanation::Source_Name(why.source()));
  if (why.has_explore_score() && why.has_exploit_score()) {
    source += fmt::format(", {:.0f}% exploring", 100 * why.explore_weight());
  }
  if (why.has_feasible_probability() && why.feasible_probability() < 0.5) source += ", may be infeasible";
  cells.push_back(trial.resumed() ? "resumed" : source);
}

}  // namespace

absl::StatusOr<v1::Session> GetSession(const Client& client, const std::string& session_id) {
  v1::GetSessionRequest request;
  request.set_session_id(session_id);
  return client.GetSession(request);
}

absl::StatusOr<v1::ListTrialsResponse> AllTrials(const Client& client, v1::ListTrialsRequest request) {
  request.set_page_size(20'000);
  SONDE_ASSIGN_OR_RETURN(v1::ListTrialsResponse all, client.ListTrials(request));
  while (!all.next_page_token().empty()) {
    request.set_page_token(all.next_page_token());
    SONDE_ASSIGN_OR_RETURN(v1::ListTrialsResponse page, client.ListTrials(request));
    for (v1::Trial& trial : *page.mutable_trials()) *all.add_trials() = std::move(trial);
    all.set_next_page_token(page.next_page_token());
  }
  return all;
}

absl::StatusOr<std::string> FullTrialId(const Client& client, const std::string& session_id, const std::string& word) {
  if (word.empty() || !std::ranges::all_of(word, absl::ascii_isdigit)) return word;
  v1::ListTrialsRequest request;
  request.set_session_id(session_id);
  SONDE_ASSIGN_OR_RETURN(const v1::ListTrialsResponse all, AllTrials(client, request));
  const auto trial =
      std::ranges::find_if(all.trials(), [&](const v1::Trial& t) { return t.trial_id().starts_with(word + "-"); });
  return trial == all.trials().end() ? word : trial->trial_id();
}

std::string StateName(const v1::Trial& trial) { return absl::AsciiStrToLower(v1::Trial::State_Name(trial.state())); }

Row TrialTitles(const v1::SessionSpec& spec, bool suggestions) {
  Row titles = {"trial"};
  for (const v1::Parameter& parameter : spec.parameters()) titles.push_back(Title(parameter));
  for (const v1::Response& response : spec.responses()) {
    titles.push_back((suggestions ? "expected " : "") + Title(response));
  }
  if (suggestions) {
    titles.push_back("chosen by");
  } else {
    titles.insert(titles.end(), {"state", "reason"});
  }
  return titles;
}

Row TrialCells(const v1::SessionSpec& spec, const v1::Trial& trial, bool suggestions) {
  Row cells = {trial.trial_id()};
  for (const v1::Parameter& parameter : spec.parameters()) cells.push_back(SettingCell(trial, parameter.name()));
  (suggestions ? AddExpected : AddMeasured)(spec, trial, cells);
  return cells;
}

std::string TrialLine(const v1::SessionSpec& spec, const v1::Trial& trial) {
  std::string line = "trial " + trial.trial_id() + ":";
  for (const v1::Parameter& parameter : spec.parameters()) {
    const auto& value = trial.point().fields().at(parameter.name());
    line += " " + parameter.name() + "=" + (value.has_number_value() ? Rounded(value.number_value(), 6) : Exact(value));
  }
  line += " ->";
  if (trial.has_failure()) {
    return line + " " + StateName(trial) + (trial.failure().reason().empty() ? "" : ": " + trial.failure().reason());
  }
  for (const v1::Response& response : spec.responses()) {
    const auto value = trial.values().find(response.name());
    line += " " + response.name() + "=" +
            (value != trial.values().end() ? Rounded(value->second, 6) : MeasuredCell(trial, response.name()));
  }
  return line;
}

}  // namespace sonde::cli
