#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/errors.h"
#include "base/limits.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/program.h"
#include "cli/sessions.h"
#include "cli/spec_file.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

std::string DefaultClientId() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return std::string("run@") + host.data();
}

// The server's advice to stop, or "".
absl::StatusOr<std::string> TargetsMet(const Client& client, const v1::Session& session) {
  v1::GetDiagnosticsRequest request;
  request.set_session_id(session.session_id());
  for (const v1::Response& response : session.spec().responses()) {
    if (response.has_target_error()) request.add_responses(response.name());
  }
  if (request.responses().empty()) return "";
  const auto reply = client.GetDiagnostics(request);
  if (absl::IsFailedPrecondition(reply.status())) return "";  // too few results to judge
  SONDE_RETURN_IF_ERROR(reply.status());
  return reply->can_stop() ? reply->advice() : "";
}

class RunProgram : public Command {
  Usage Describe() override {
    return {"run",
            "Run a campaign with a program as the experiment",
            {{"SPEC", &source_, "A spec file, or the id of a session"},
             {"[COMMAND]", &program_.command, "After --, the program and its arguments"},
             {"-j,--parallel N", &campaign_.parallel, "How many trials run at once. The default is 1"},
             {"-n,--count N", &campaign_.limit, "Stop after this many more results"},
             {"--timeout TIME", &timeout_, "Fail a trial that takes longer than this, such as 90s or 2h"},
             {"--folder FOLDER", &folder_, "Where the trials' folders go. The default is SESSION.trials"},
             {"--session ID", &session_, "The id of the session that SPEC creates"},
             {"--client NAME", &campaign_.client_id, "Whose pending trials to resume. The default is run@HOST"}},
            R"(  sonde run anneal.yaml -j 4 -- python3 simulate.py --kelvin {kelvin}

Each trial runs in a folder of its own. The program gets its settings in {name} arguments, in parameters.json and on
standard input. It writes result.json, or prints its result as the last line:

  61.2
  {"hardness": 61.2, "head": [1.2, 1.1, 0.9], "stddevs": {"hardness": 0.4}}
  infeasible: the film cracked

Any other ending is a transient failure, and five in a row stop the run. After Ctrl-C the same command resumes.)"};
  }

  absl::Status Run(Context& context) override {
    SONDE_RETURN_IF_ERROR(CheckArguments());
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, OpenSession(client));
    campaign_.session_id = session.session_id();
    program_.client_id = campaign_.client_id;
    program_.parallel = campaign_.parallel > 1;
    program_.folder = folder_.empty() ? session.session_id() + ".trials" : folder_;
    SONDE_ASSIGN_OR_RETURN(const auto experiment, ProgramExperiment(session, program_));
    Note(fmt::format("{} session {}, with each trial's files in {}", session.created() ? "Starting" : "Resuming",
                     session.session_id(), program_.folder.string()));
    if (!session.spec().has_budget() && !campaign_.limit)
      Note("There is no budget and no --count; Ctrl-C stops the run.");

    CatchInterrupts();
    const absl::StatusOr<std::string> ending = Drive(context, client, session, *experiment);
    if (absl::IsCancelled(ending.status()))
      return absl::CancelledError("interrupted. The same command resumes the run");
    SONDE_RETURN_IF_ERROR(ending.status());
    Note("Finished: " + *ending);
    return absl::OkStatus();
  }

  absl::Status CheckArguments() {
    if (program_.command.empty())
      return absl::InvalidArgumentError("name the program after --, as in `sonde run SPEC -- ./simulate`");
    if (campaign_.parallel < 1 || campaign_.parallel > limits::kSuggestionsPerCall) {
      return absl::InvalidArgumentError(
          fmt::format("--parallel is {}, but must be from 1 to {}", campaign_.parallel, limits::kSuggestionsPerCall));
    }
    if (!timeout_.empty()) {
      SONDE_ASSIGN_OR_RETURN(program_.timeout_seconds, ParseSeconds("--timeout", timeout_));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Session> OpenSession(const Client& client) const {
    if (!std::filesystem::exists(source_) || std::filesystem::is_directory(source_)) {
      auto session = GetSession(client, source_);
      if (!absl::IsNotFound(session.status()) && !absl::IsInvalidArgument(session.status())) return session;
      return absl::NotFoundError(Quote(source_) + " is neither a file nor a session");
    }
    SONDE_ASSIGN_OR_RETURN(SpecFile file, SpecFile::Read(source_));
    if (!session_.empty()) file.session_id = session_;
    return file.Create(client);
  }

  absl::StatusOr<std::string> Drive(const Context& context, const Client& client, const v1::Session& session,
                                    Experiment& experiment) {
    const std::uint64_t spent = session.counts().completed() + session.counts().infeasible();
    std::uint64_t left = session.spec().budget() - std::min(spent, session.spec().budget());
    if (campaign_.limit) left = session.spec().has_budget() ? std::min(left, *campaign_.limit) : *campaign_.limit;
    Progress progress("Running", left);
    campaign_.on_result = [&](const v1::Trial& trial) {
      context.json() ? PrintJson(trial) : PrintLine(TrialLine(session.spec(), trial));
      if (trial.state() != v1::Trial::FAILED) progress.Advance();
      return TargetsMet(client, session);
    };
    return RunCampaign(client, experiment, campaign_);
  }

  std::string source_;
  std::string session_;
  std::string timeout_;
  std::string folder_;
  ProgramOptions program_;
  CampaignOptions campaign_{.client_id = DefaultClientId()};
};

}  // namespace

Commands RunCommands() { return MakeCommands<RunProgram>(); }

}  // namespace sonde::cli
