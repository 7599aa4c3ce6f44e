// Commands on whole sessions.
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/errors.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/sessions.h"
#include "cli/spec_file.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

template <typename Range>
std::string RangeText(const Range& range) {
  std::string text =
      fmt::format("{}{} to {}", range.or_zero() ? "0, or " : "", range.has_min() ? Exact(range.min()) : "...",
                  range.has_max() ? Exact(range.max()) : "...");
  if (range.has_step()) text += " by " + Exact(range.step());
  return text + (range.log() ? ", log scale" : "");
}

Row ParameterRow(const v1::Parameter& parameter) {
  Row row = {Title(parameter), "continuous", RangeText(parameter.continuous())};
  if (parameter.has_integer()) row = {row[0], "integer", RangeText(parameter.integer())};
  if (parameter.has_discrete())
    row = {row[0], "discrete", fmt::to_string(fmt::join(parameter.discrete().values(), ", "))};
  if (parameter.has_categorical()) {
    row = {row[0], "categorical", fmt::to_string(fmt::join(parameter.categorical().labels(), ", "))};
  }
  row.push_back(parameter.has_distribution() ? parameter.distribution().ShortDebugString() : "");
  return row;
}

// "min <= middle <= max", with the ends that there are.
template <typename Bounded>
std::string BetweenText(const Bounded& bounds, const std::string& middle) {
  if (bounds.has_min() && bounds.has_max() && bounds.min() == bounds.max()) return middle + " = " + Exact(bounds.min());
  return (bounds.has_min() ? Exact(bounds.min()) + " <= " : "") + middle +
         (bounds.has_max() ? " <= " + Exact(bounds.max()) : "");
}

std::string GoalText(const v1::Response& response) {
  if (response.goal().has_maximize()) return "maximize";
  if (response.goal().has_minimize()) return "minimize";
  if (response.goal().has_threshold()) return "find where it is " + Exact(response.goal().threshold());
  return response.has_observed() ? "match observations" : "map";
}

Row ResponseRow(const v1::Response& response) {
  return {Title(response), GoalText(response),
          response.has_axis() ? Count(response.axis().values_size(), "value") + " over " + response.axis().name() : "",
          response.has_limits() ? BetweenText(response.limits(), response.name()) : "",
          response.has_target_error() ? Exact(response.target_error()) : ""};
}

std::string ConstraintText(const v1::Constraint& constraint) {
  std::vector<std::string> terms;
  for (const auto& [name, weight] :
       std::map<std::string, double>(constraint.coefficients().begin(), constraint.coefficients().end())) {
    terms.push_back(weight == 1 ? name : Exact(weight) + " " + name);
  }
  return BetweenText(constraint, fmt::to_string(fmt::join(terms, " + ")));
}

std::string CountsText(const v1::Session::Counts& counts) {
  std::string text = fmt::format("{} completed, {} pending", counts.completed(), counts.pending());
  for (const auto& [count, state] : {std::pair{counts.infeasible(), "infeasible"},
                                     {counts.failed(), "failed"},
                                     {counts.abandoned(), "abandoned"},
                                     {counts.expired(), "expired"},
                                     {counts.excluded(), "excluded"}}) {
    if (count > 0) text += fmt::format(", {} {}", count, state);
  }
  return text;
}

std::string StrategyName(const v1::Strategy& strategy) {
  if (strategy.has_bheem()) return "bheem";
  return strategy.has_custom() ? "custom" : "default";
}

void PrintSession(const v1::Session& session) {
  const v1::SessionSpec& spec = session.spec();
  PrintLine(fmt::format("Session {}: {}", session.session_id(), CountsText(session.counts())));
  PrintLine(fmt::format("Strategy {}, seed {}, {}{}", StrategyName(spec.strategy()), spec.seed(),
                        spec.has_budget() ? fmt::format("budget {}", spec.budget()) : "no budget",
                        session.pool_size() > 0 ? ", a pool of " + Count(session.pool_size(), "setting") : ""));
  std::vector<Row> rows;
  for (const v1::Parameter& parameter : spec.parameters()) rows.push_back(ParameterRow(parameter));
  PrintLine();
  PrintTable({"parameter", "kind", "values", "distribution"}, rows);
  for (const v1::Constraint& constraint : spec.constraints()) PrintLine("subject to " + ConstraintText(constraint));
  rows.clear();
  for (const v1::Response& response : spec.responses()) rows.push_back(ResponseRow(response));
  PrintLine();
  PrintTable({"response", "goal", "axis", "limits", "target error"}, rows);
}

class Create : public Command {
  Usage Describe() override {
    return {"create",
            "Create a session from a spec, or load it if it exists",
            {{"SPEC", &path_, "A YAML or JSON file"},
             {"--session ID", &session_, "Its id. The default is the spec's session_id, or the file's name"}},
            R"(A spec looks like this:

  parameters:
    - {name: kelvin, continuous: {min: 300, max: 900, step: 0.5}}
    - {name: layers, integer: {min: 1, max: 8}}
    - {name: solvent, categorical: {labels: [THF, DMF]}}
  responses: [hardness]
  budget: 40)"};
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(SpecFile file, SpecFile::Read(path_));
    if (!session_.empty()) file.session_id = session_;
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, file.Create(client));
    return context.Print(session, [&] {
      PrintLine(fmt::format("{0} session {1}. Next: sonde suggest {1}",
                            session.created() ? "Created" : "Loaded the existing", session.session_id()));
    });
  }

  std::string path_;
  std::string session_;
};

class List : public Command {
  Usage Describe() override { return {"list", "List sessions"}; }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    v1::ListSessionsResponse all;
    v1::ListSessionsRequest request;
    do {
      SONDE_ASSIGN_OR_RETURN(const v1::ListSessionsResponse page, client.ListSessions(request));
      all.mutable_sessions()->MergeFrom(page.sessions());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());

    return context.Print(all, [&] {
      if (all.sessions().empty())
        return PrintLine("There are no sessions yet. `sonde create --help` shows how to make one.");
      std::vector<Row> rows;
      for (const v1::Session& session : all.sessions()) {
        const v1::SessionSpec& spec = session.spec();
        rows.push_back(
            {session.session_id(), std::to_string(spec.parameters_size()), std::to_string(spec.responses_size()),
             std::to_string(session.counts().completed()), std::to_string(session.counts().pending()),
             spec.has_budget() ? std::to_string(spec.budget()) : "", LocalTime(session.update_time().seconds())});
      }
      PrintTable({"session", "parameters", "responses", "completed", "pending", "budget", "last change"}, rows);
    });
  }
};

class Show : public Command {
  Usage Describe() override {
    return {"show",
            "Show a session's spec and progress",
            {{"SESSION", &session_, "Its id"}},
            "With --json it also gives every part of the strategy."};
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    return context.Print(session, [&] { PrintSession(session); });
  }

  std::string session_;
};

class Update : public Command {
  Usage Describe() override {
    return {"update",
            "Change a session in mid-campaign",
            {{"SESSION", &session_, "Its id"},
             {"[SPEC]", &path_, "A spec. Each section that it has replaces the session's"},
             {"--budget N", &budget_, "The new budget"},
             {"--strategy STRATEGY", &strategy_, "The new strategy: default, bheem, a score's name, or YAML"},
             {"--clear SECTION", &cleared_, "Remove the budget, constraints or pool"}},
            "No result is lost. Parameters and responses keep their names and order."};
  }

  absl::Status Run(Context& context) override {
    SpecFile file;
    if (!path_.empty()) {
      SONDE_ASSIGN_OR_RETURN(file, SpecFile::Read(path_));
    }
    SONDE_ASSIGN_OR_RETURN(const v1::UpdateSessionRequest request, Request(file));
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    const auto session = client.UpdateSession(request);
    if (!session.ok()) return path_.empty() ? session.status() : file.Locate(session.status());
    for (const std::string& warning : session->warnings()) Warn(warning);
    return context.Print(*session, [&] { PrintSession(*session); });
  }

  absl::StatusOr<v1::UpdateSessionRequest> Request(const SpecFile& file) const {
    v1::UpdateSessionRequest request;
    request.set_session_id(session_);
    v1::SessionSpec& spec = *request.mutable_spec() = file.spec;
    spec.clear_seed();
    std::set<std::string> sections;
    for (const char* section : {"parameters", "responses", "constraints", "pool", "strategy", "budget"}) {
      if (file.lines.contains(section)) sections.insert(section);
    }
    if (budget_) {
      spec.set_budget(*budget_);
      sections.insert("budget");
    }
    if (!strategy_.empty()) {
      SONDE_ASSIGN_OR_RETURN(*spec.mutable_strategy(), ParseStrategy(strategy_));
      sections.insert("strategy");
    }
    for (const std::string& section : cleared_) {
      if (section != "budget" && section != "constraints" && section != "pool") {
        return absl::InvalidArgumentError("--clear is " + Quote(section) + ", but must be budget, constraints or pool");
      }
      v1::SessionSpec::GetReflection()->ClearField(&spec, v1::SessionSpec::descriptor()->FindFieldByName(section));
      sections.insert(section);
    }
    if (sections.empty())
      return absl::InvalidArgumentError("nothing to change: give a spec, --budget, --strategy or --clear");
    request.mutable_update_mask()->mutable_paths()->Add(sections.begin(), sections.end());
    return request;
  }

  std::string session_;
  std::string path_;
  std::optional<std::uint64_t> budget_;
  std::string strategy_;
  std::vector<std::string> cleared_;
};

class Delete : public Command {
  Usage Describe() override {
    return {"delete",
            "Delete a session for good",
            {{"SESSION", &session_, "Its id"}, {"--force", &force_, "Delete it even if it has results"}}};
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    v1::DeleteSessionRequest request;
    request.set_session_id(session_);
    request.set_force(force_);
    const auto reply = client.DeleteSession(request);
    if (ErrorReason(reply.status()) == "SESSION_HAS_RESULTS") {
      return absl::FailedPreconditionError(session_ + " has results. To delete them for good, add --force");
    }
    SONDE_RETURN_IF_ERROR(reply.status());
    return context.Print(*reply, [&] { PrintLine("Deleted session " + session_ + "."); });
  }

  std::string session_;
  bool force_ = false;
};

class Backup : public Command {
  Usage Describe() override { return {"backup", "Copy the SQLite store, even while it is in use"}; }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.ConnectToExisting());
    SONDE_ASSIGN_OR_RETURN(const v1::BackupStoreResponse reply,
                           WithProgress("Copying the store", [&] { return client.BackupStore({}); }));
    return context.Print(reply,
                         [&] { PrintLine(fmt::format("Wrote {} ({} bytes).", reply.path(), reply.size_bytes())); });
  }
};

}  // namespace

Commands SessionCommands() { return MakeCommands<Create, List, Show, Update, Delete, Backup>(); }

}  // namespace sonde::cli
