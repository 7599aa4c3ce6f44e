// Commands that take spreadsheets and whole sessions in and out.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/errors.h"
#include "base/limits.h"
#include "cli/command.h"
#include "cli/draft_yaml.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/sessions.h"
#include "sheets/import.h"
#include "sheets/read.h"
#include "sheets/write.h"

namespace sonde::cli {
namespace {

absl::Status CheckReplaceable(const std::string& path, bool force) {
  if (force || path == "-" || !std::filesystem::is_regular_file(path)) return absl::OkStatus();
  return absl::AlreadyExistsError(path + " exists. Name another file, or replace it with --force");
}

// The server's "results[3]: ..." as "row 5: ...".
std::string ByRow(const std::string& warning, std::span<const sheets::ImportPlan::Step> steps) {
  constexpr std::string_view kOpening = "results[";
  const std::size_t close = warning.find("]: ");
  if (!warning.starts_with(kOpening) || close == std::string::npos) return warning;
  return fmt::format("row {}{}", steps[std::stoul(warning.substr(kOpening.size()))].row, warning.substr(close + 1));
}

class Init : public Command {
  Usage Describe() override {
    return sheet_.AddTo(
        {"init",
         "Draft a spec from a CSV file of past experiments",
         {{"FILE", &path_, "One experiment a row"},
          {"-o,--output SPEC", &output_, "Write the spec to this file, not to standard output"},
          {"--force", &force_, "Replace that file if it exists"},
          {"--response HEADING", &options_.responses, "A measured column. The default is the last column of numbers"},
          {"--maximize HEADING", &maximize_, "The response to maximise"},
          {"--minimize HEADING", &minimize_, "The response to minimise"},
          {"--parameter HEADING", &options_.parameters, "A column of settings. The default is all that look like one"},
          {"--labels HEADING", &options_.labels, "A column of labels, even if they look like numbers"}},
         "Bounds are the least and greatest values in the file. Read the draft, and widen what you can."});
  }

  absl::Status Run(Context& context) override {
    if (!maximize_.empty() && !minimize_.empty()) {
      return absl::InvalidArgumentError("give --maximize or --minimize, since only one response can be optimised");
    }
    const std::string goal = maximize_ + minimize_;
    if (!goal.empty()) {
      std::erase(options_.responses, goal);
      options_.responses.insert(options_.responses.begin(), goal);
    }
    SONDE_RETURN_IF_ERROR(CheckReplaceable(output_, force_));
    SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheet_.Load(path_));
    sheets::Notes notes;
    absl::StatusOr<v1::SessionSpec> spec = sheets::DraftSpec(sheet, options_, &notes);
    PrintNotes(notes);
    SONDE_RETURN_IF_ERROR(spec.status());
    if (!maximize_.empty()) spec->mutable_responses(0)->mutable_goal()->mutable_maximize();
    if (!minimize_.empty()) spec->mutable_responses(0)->mutable_goal()->mutable_minimize();
    SONDE_RETURN_IF_ERROR(WriteFile(output_, context.json() ? ToJson(*spec) + "\n" : DraftYaml(*spec)));
    if (output_ != "-") Note(fmt::format("Wrote {0}. Check its bounds, then: sonde create {0}", output_));
    return absl::OkStatus();
  }

  std::string path_;
  std::string output_ = "-";
  bool force_ = false;
  std::string maximize_;
  std::string minimize_;
  sheets::DraftOptions options_;
  SheetArguments sheet_;
};

class Import : public Command {
  Usage Describe() override {
    return sheet_.AddTo(
        {"import",
         "Add the results in a CSV file, or recreate an exported session",
         {{"SESSION", &session_, "Its id"},
          {"FILE", &path_, "Past experiments, or a run sheet that has been filled in"},
          {"--changed amend|add", &changed_,
           "Rows that differ from an earlier import are corrections, or further runs"},
          {"--all-new", &options_.all_new, "Rows equal to results in the session are further runs too"},
          {"--dry-run", &dry_run_, "Say what would be imported, and change nothing"},
          {"--whole", &whole_, "FILE is from `sonde export --whole`, and SESSION is to be created from it"}},
         R"(Importing a file again adds only what is new. In place of a value, a cell may say:

  failed       the run went wrong, but the setting could work
  infeasible   the setting cannot be run
  lost or NA   this reading will never come)"});
  }

  absl::Status Run(Context& context) override {
    if (whole_) return ImportWhole(context);
    if (changed_ == "amend" || changed_ == "add") {
      using Changed = sheets::ImportOptions::Changed;
      options_.changed = changed_ == "add" ? Changed::kAdd : Changed::kAmend;
    } else if (!changed_.empty()) {
      return absl::InvalidArgumentError("--changed is " + Quote(changed_) + ", but must be amend or add");
    }
    SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheet_.Load(path_));
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    sheets::Notes notes;
    const auto plan = WithProgress("Reading " + path_, [&] { return Plan(client, sheet, notes); });
    PrintNotes(notes);
    SONDE_RETURN_IF_ERROR(plan.status());
    std::size_t overtaken = 0;
    if (!dry_run_) {
      SONDE_ASSIGN_OR_RETURN(overtaken, Report(client, plan->reports));
      SONDE_RETURN_IF_ERROR(Amend(client, plan->amendments));
    }
    return PrintSummary(context, plan->reports.size() - overtaken, plan->amendments.size(),
                        plan->known.size() + overtaken);
  }

  absl::StatusOr<sheets::ImportPlan> Plan(const Client& client, const sheets::Sheet& sheet,
                                          sheets::Notes& notes) const {
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    SONDE_ASSIGN_OR_RETURN(std::vector<sheets::ResultRow> rows, sheets::ReadResults(sheet, session.spec(), &notes));
    v1::ListTrialsRequest request;
    request.set_session_id(session_);
    SONDE_ASSIGN_OR_RETURN(const v1::ListTrialsResponse all, AllTrials(client, request));
    const auto history = [&](const std::string& trial_id) {
      v1::GetTrialHistoryRequest one;
      one.set_session_id(session_);
      one.set_trial_id(trial_id);
      return client.GetTrialHistory(one);
    };
    return sheets::PlanImport(path_, std::move(rows), session, all.trials(), history, options_, &notes);
  }

  // Returns how many results another import of the same file stored first. A file that needs several requests has
  // been checked as a whole, and if one is cut off, importing again adds the rest.
  absl::StatusOr<std::size_t> Report(const Client& client, const std::vector<sheets::ImportPlan::Step>& steps) const {
    const Progress progress("Storing results");
    std::size_t overtaken = 0;
    for (std::size_t next = 0; next < steps.size();) {
      const std::size_t first = next;
      v1::ReportResultRequest request;
      request.set_session_id(session_);
      for (std::size_t bytes = 0; next < steps.size() && request.results_size() < limits::kResultsPerRequest &&
                                  bytes < limits::kMessageBytes / 4;
           ++next) {
        *request.add_results() = steps[next].result;
        bytes += steps[next].result.ByteSizeLong();
      }
      SONDE_ASSIGN_OR_RETURN(const v1::ReportResultResponse reply, client.ReportResult(request));
      for (const std::string& warning : reply.warnings()) Warn(ByRow(warning, std::span(steps).subspan(first)));
      overtaken += reply.skipped_size();
    }
    return overtaken;
  }

  static absl::Status Amend(const Client& client, const std::vector<v1::AmendTrialRequest>& requests) {
    Progress progress("Amending results", requests.size());
    for (const v1::AmendTrialRequest& request : requests) {
      SONDE_RETURN_IF_ERROR(client.AmendTrial(request).status());
      progress.Advance();
    }
    return absl::OkStatus();
  }

  absl::Status PrintSummary(const Context& context, std::size_t imported, std::size_t amended,
                            std::size_t known) const {
    google::protobuf::Struct summary;
    for (const auto& [name, count] : {std::pair("imported", imported), {"amended", amended}, {"known", known}}) {
      (*summary.mutable_fields())[name].set_number_value(static_cast<double>(count));
    }
    return context.Print(summary, [&] {
      std::string line = (dry_run_ ? "Would import " : "Imported ") + Count(imported, "new result");
      if (amended > 0) line += fmt::format(", and {} {}", dry_run_ ? "amend" : "amended", amended);
      PrintLine(line + (known > 0 ? fmt::format(". The session had {} already.", known) : "."));
    });
  }

  absl::Status ImportWhole(Context& context) const {
    if (dry_run_) return absl::InvalidArgumentError("--dry-run is for CSV files, not for --whole");
    v1::ImportSessionRequest request;
    request.set_session_id(session_);
    SONDE_ASSIGN_OR_RETURN(*request.mutable_data(), sheets::ReadFile(path_));
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session,
                           WithProgress("Importing", [&] { return client.ImportSession(request); }));
    return context.Print(session, [&] {
      PrintLine(fmt::format("Imported session {}, with {}.", session.session_id(),
                            Count(session.counts().completed(), "completed trial")));
    });
  }

  std::string session_;
  std::string path_;
  std::string changed_;
  bool dry_run_ = false;
  bool whole_ = false;
  sheets::ImportOptions options_;
  SheetArguments sheet_;
};

class Export : public Command {
  Usage Describe() override {
    return {"export",
            "Write a session's trials as CSV, or the whole session as one file",
            {{"SESSION", &session_, "Its id"},
             {"[FILE]", &path_, "The default is standard output"},
             {"--pending", &pending_, "Only the pending trials: a run sheet"},
             {"--whole", &whole_, "The spec, the trials and their history, for `sonde import --whole`"},
             {"--force", &force_, "Replace FILE if it exists"},
             sheet_.decimal()}};
  }

  absl::Status Run(Context& context) override {
    if (pending_ && whole_) return absl::InvalidArgumentError("give --pending or --whole, not both");
    if (context.json() && path_ == "-") {
      return absl::InvalidArgumentError("an export is not JSON. Name a file, or use `sonde --json trials`");
    }
    SONDE_RETURN_IF_ERROR(CheckReplaceable(path_, force_));
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const std::string content,
                           WithProgress("Exporting", [&] { return whole_ ? Whole(client) : Csv(client); }));
    SONDE_RETURN_IF_ERROR(WriteFile(path_, content));
    if (path_ != "-") Note("Wrote " + path_ + ".");
    if (whole_ && std::cmp_greater(content.size(), limits::kMessageBytes)) {
      Warn("this export is over 256 MiB, so no server can import it. Move or keep the session with `sonde backup`");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Csv(const Client& client) const {
    SONDE_ASSIGN_OR_RETURN(const char decimal_mark, sheet_.DecimalMark());
    v1::ListTrialsRequest request;
    request.set_session_id(session_);
    if (pending_) request.add_states(v1::Trial::PENDING);
    SONDE_ASSIGN_OR_RETURN(v1::ListTrialsResponse all, AllTrials(client, request));
    // After the trials, so that it has every response that they do.
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    auto& trials = *all.mutable_trials();
    return sheets::TrialsCsv(session, {std::move_iterator(trials.begin()), std::move_iterator(trials.end())},
                             decimal_mark);
  }

  absl::StatusOr<std::string> Whole(const Client& client) const {
    std::string content;
    v1::ExportSessionRequest request;
    request.set_session_id(session_);
    do {
      SONDE_ASSIGN_OR_RETURN(const v1::ExportSessionResponse part, client.ExportSession(request));
      content += part.data();
      request.set_page_token(part.next_page_token());
    } while (!request.page_token().empty());
    return content;
  }

  std::string session_;
  std::string path_ = "-";
  bool pending_ = false;
  bool whole_ = false;
  bool force_ = false;
  SheetArguments sheet_;
};

}  // namespace

Commands SheetCommands() { return MakeCommands<Init, Import, Export>(); }

}  // namespace sonde::cli
