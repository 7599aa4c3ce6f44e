// Commands that ask for experiments, and report and correct their results.
#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <cmath>
#include <filesystem>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/results.h"
#include "cli/sessions.h"
#include "cli/values.h"
#include "sheets/write.h"

namespace sonde::cli {
namespace {

// Splits "a=1,b=2" at each comma that a parameter's name follows, since labels may hold commas too.
std::vector<std::string> SplitSettings(const v1::SessionSpec& spec, const std::string& text) {
  std::vector<std::string> words;
  for (const auto piece : absl::StrSplit(text, ',')) {
    const std::string word(absl::StripLeadingAsciiWhitespace(piece));
    if (words.empty() || FindNamed(spec.parameters(), word.substr(0, word.find('='))) != nullptr) {
      words.push_back(word);
    } else {
      words.back() += "," + std::string(piece);
    }
  }
  return words;
}

class Suggest : public Command {
  Usage Describe() override {
    return {"suggest",
            "Ask which experiments to run next",
            {{"SESSION", &session_, "Its id"},
             {"-n,--count N", &count_, "How many, replicates and controls included. The default is 1"},
             {"--fix NAME=VALUE", &fixed_, "Give a parameter this value in all of them"},
             {"--share NAME", &shared_, "Choose one value of this parameter for all of them"},
             {"--replicates N", &replicates_, "How many of them repeat another"},
             {"--control NAME=VALUE,...", &controls_, "Include this setting as it is"},
             {"--client NAME", &client_, "Who is asking"},
             {"--resume", &resume_, "First return this client's pending trials"},
             {"--lease TIME", &lease_, "Let them expire if no result comes in this time, such as 90m or 2d"},
             {"--request-id ID", &request_id_, "Asking again with the same id gives the same trials"},
             {"--sheet FILE", &sheet_, "Also write a CSV run sheet, to fill in and give to `sonde import`"},
             sheet_arguments_.decimal()}};
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const char decimal_mark, sheet_arguments_.DecimalMark());
    SONDE_RETURN_IF_ERROR(CheckSheet());
    if (resume_ && client_.empty())
      return absl::InvalidArgumentError("--resume needs --client, to know whose trials to return");
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    SONDE_ASSIGN_OR_RETURN(const v1::SuggestNextRequest request, Request(session.spec()));
    SONDE_ASSIGN_OR_RETURN(const v1::SuggestNextResponse reply,
                           WithProgress("Choosing experiments", [&] { return client.SuggestNext(request); }));
    for (const std::string& warning : reply.warnings()) Warn(warning);
    if (!reply.shortfall_message().empty()) Note(reply.shortfall_message());
    if (sheet_ != "-") {
      SONDE_RETURN_IF_ERROR(context.Print(reply, [&] {
        if (reply.trials().empty()) return;
        PrintTable(TrialTitles(session.spec(), true), TrialRows(session.spec(), reply.trials(), true));
      }));
    }
    if (sheet_.empty() || reply.trials().empty()) return absl::OkStatus();
    return WriteFile(sheet_, sheets::TrialsCsv(session, {reply.trials().begin(), reply.trials().end()}, decimal_mark));
  }

  // Before trials are made, and since an old run sheet may hold the only copy of its results.
  absl::Status CheckSheet() const {
    if (sheet_.empty() || sheet_ == "-") return absl::OkStatus();
    if (std::filesystem::exists(sheet_)) {
      return absl::AlreadyExistsError(sheet_ + " exists and may hold results. Name another file, or remove it");
    }
    return CheckWritable(sheet_);
  }

  absl::StatusOr<v1::SuggestNextRequest> Request(const v1::SessionSpec& spec) const {
    v1::SuggestNextRequest request;
    request.set_session_id(session_);
    request.set_count(count_);
    request.set_replicates(replicates_);
    request.set_client_id(client_);
    request.set_resume(resume_);
    request.set_request_id(request_id_);
    request.mutable_shared()->Add(shared_.begin(), shared_.end());
    if (!fixed_.empty()) {
      SONDE_ASSIGN_OR_RETURN(*request.mutable_fixed(), ParsePoint(spec, fixed_));
    }
    for (const std::string& control : controls_) {
      SONDE_ASSIGN_OR_RETURN(*request.add_controls(), ParsePoint(spec, SplitSettings(spec, control)));
    }
    if (!lease_.empty()) {
      SONDE_ASSIGN_OR_RETURN(const double seconds, ParseSeconds("--lease", lease_));
      *request.mutable_lease() = google::protobuf::util::TimeUtil::MillisecondsToDuration(std::ceil(1000 * seconds));
    }
    return request;
  }

  std::string session_;
  int count_ = 1;
  std::vector<std::string> fixed_;
  std::vector<std::string> shared_;
  int replicates_ = 0;
  std::vector<std::string> controls_;
  std::string client_;
  bool resume_ = false;
  std::string lease_;
  std::string request_id_;
  std::string sheet_;
  SheetArguments sheet_arguments_;
};

// The arguments with which `report` and `amend` state a result.
class ResultArguments {
 public:
  Usage AddTo(Usage usage) {
    usage.arguments.insert(usage.arguments.end(),
                           {{"[VALUES]", &words_, "NAME=VALUE for responses, and for settings that were really used"},
                            {"--stddev NAME=VALUE", &stddevs_, "A response's known error bar"},
                            {"--missing NAME", &missing_, "A response that will never come"},
                            {"--infeasible", &infeasible_, "The setting cannot be run, so avoid its neighbourhood"},
                            {"--failed", &failed_, "It failed for a passing reason, and its budget returns"},
                            {"--reason TEXT", &reason_, "Why"},
                            {"--meta NAME=TEXT", &metadata_, "Text to keep with the trial, such as a barcode"}});
    return usage;
  }

  // A first word without "=" is the trial's id.
  absl::StatusOr<v1::Result> Parse(const Client& client, const v1::Session& session) const {
    const v1::SessionSpec& spec = session.spec();
    if (infeasible_ && failed_) return absl::InvalidArgumentError("give --infeasible or --failed, not both");
    const bool has_id = !words_.empty() && words_.front().find('=') == std::string::npos;
    SONDE_ASSIGN_OR_RETURN(v1::Result result, ParseResultWords(spec, {words_.begin() + has_id, words_.end()}));
    if (has_id) {
      SONDE_ASSIGN_OR_RETURN(*result.mutable_trial_id(), FullTrialId(client, session.session_id(), words_.front()));
    }
    SONDE_ASSIGN_OR_RETURN(const Assignments stddevs, ParseAssignments(stddevs_, NamesOf(spec.responses())));
    for (const auto& [name, text] : stddevs) {
      SONDE_ASSIGN_OR_RETURN((*result.mutable_stddevs())[name], RequireNumber("the stddev of " + name, text));
    }
    SONDE_ASSIGN_OR_RETURN(const Assignments metadata, ParseAssignments(metadata_));
    for (const auto& [name, text] : metadata) (*result.mutable_metadata())[name] = text;
    result.mutable_missing()->Add(missing_.begin(), missing_.end());
    if (infeasible_ || failed_) {
      result.mutable_failure()->set_infeasible(infeasible_);
      result.mutable_failure()->set_reason(reason_);
    }
    return result;
  }

  const std::string& reason() const { return reason_; }

 private:
  std::vector<std::string> words_;
  std::vector<std::string> stddevs_;
  std::vector<std::string> missing_;
  std::vector<std::string> metadata_;
  bool infeasible_ = false;
  bool failed_ = false;
  std::string reason_;
};

template <typename Trials>
void PrintTrials(const v1::Session& session, const Trials& trials) {
  PrintTable(TrialTitles(session.spec()), TrialRows(session.spec(), trials));
}

class Report : public Command {
  Usage Describe() override {
    return result_.AddTo(
        {"report",
         "Report an experiment's result",
         {{"SESSION", &session_, "Its id"},
          {"--request-id ID", &request_id_, "Reporting again with the same id changes nothing"}},
         R"(VALUES start with the trial's id, or only its number, unless the experiment was never suggested:

  sonde report anneal 7 hardness=61.2
  sonde report anneal 8 hardness=58 kelvin=515       it really ran at 515
  sonde report anneal 9 --infeasible --reason "film cracked"
  sonde report anneal kelvin=640 solvent=DMF hardness=55
  sonde report well 3 head=1.2,1.1,,0.9              a vector output with a gap

`sonde import` reports a whole CSV file.)"});
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    v1::ReportResultRequest request;
    request.set_session_id(session_);
    request.set_request_id(request_id_);
    SONDE_ASSIGN_OR_RETURN(*request.add_results(), result_.Parse(client, session));
    if (!result_.reason().empty() && !request.results(0).has_failure()) {
      return absl::InvalidArgumentError("--reason goes with --infeasible or --failed; --meta keeps other notes");
    }
    const auto reply = client.ReportResult(request);
    if (ErrorReason(reply.status()) == "RESULT_CONFLICT") {
      return absl::AlreadyExistsError(
          absl::StrReplaceAll(reply.status().message(), {{"call AmendTrial", "use `sonde amend`"}}));
    }
    SONDE_RETURN_IF_ERROR(reply.status());
    for (const std::string& warning : reply->warnings()) Warn(warning);
    return context.Print(*reply, [&] { PrintTrials(session, reply->trials()); });
  }

  std::string session_;
  std::string request_id_;
  ResultArguments result_;
};

class Amend : public Command {
  Usage Describe() override {
    return result_.AddTo({"amend",
                          "Correct, exclude or restore a result",
                          {{"SESSION", &session_, "Its id"},
                           {"TRIAL", &trial_, "The trial's id"},
                           {"--exclude", &exclude_, "Leave it out of the model"},
                           {"--restore", &restore_, "Bring it back"}},
                          "What you omit stays, and `sonde history` shows what it was:\n\n"
                          "  sonde amend anneal 7 hardness=9.50 --reason typo"});
  }

  absl::Status Run(Context& context) override {
    if (exclude_ && restore_) return absl::InvalidArgumentError("give --exclude or --restore, not both");
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    v1::AmendTrialRequest request;
    request.set_session_id(session_);
    SONDE_ASSIGN_OR_RETURN(*request.mutable_result(), result_.Parse(client, session));
    if (!request.result().trial_id().empty()) {
      return absl::InvalidArgumentError(Quote(request.result().trial_id()) + " must have the form NAME=VALUE");
    }
    SONDE_ASSIGN_OR_RETURN(*request.mutable_result()->mutable_trial_id(), FullTrialId(client, session_, trial_));
    request.set_reason(result_.reason());
    if (exclude_ || restore_) request.set_excluded(exclude_);
    SONDE_ASSIGN_OR_RETURN(const v1::Trial trial, client.AmendTrial(request));
    return context.Print(trial, [&] { PrintTrials(session, std::span(&trial, 1)); });
  }

  std::string session_;
  std::string trial_;
  bool exclude_ = false;
  bool restore_ = false;
  ResultArguments result_;
};

class Abandon : public Command {
  Usage Describe() override {
    return {"abandon",
            "Give up pending trials, which returns their budget",
            {{"SESSION", &session_, "Its id"}, {"TRIALS", &trials_, "Their ids"}, {"--reason TEXT", &reason_, "Why"}}};
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    v1::AbandonTrialsRequest request;
    request.set_session_id(session_);
    for (const std::string& trial : trials_) {
      SONDE_ASSIGN_OR_RETURN(*request.add_trial_ids(), FullTrialId(client, session_, trial));
    }
    request.set_reason(reason_);
    SONDE_ASSIGN_OR_RETURN(const v1::AbandonTrialsResponse reply, client.AbandonTrials(request));
    return context.Print(reply, [&] { PrintLine("Abandoned " + Count(reply.trials_size(), "trial") + "."); });
  }

  std::string session_;
  std::vector<std::string> trials_;
  std::string reason_;
};

class Trials : public Command {
  Usage Describe() override {
    return {"trials",
            "List a session's trials",
            {{"SESSION", &session_, "Its id"},
             {"--state STATE", &states_, "Only pending, completed, infeasible, failed, abandoned or expired ones"},
             {"--since VERSION", &since_, "Only those that changed after this version of the session"}}};
  }

  absl::Status Run(Context& context) override {
    v1::ListTrialsRequest request;
    request.set_session_id(session_);
    if (since_) request.set_since_version(*since_);
    for (const std::string& name : states_) {
      v1::Trial::State state{};
      if (!v1::Trial::State_Parse(absl::AsciiStrToUpper(name), &state)) {
        return absl::InvalidArgumentError("--state is " + Quote(name) +
                                          ", but must be pending, completed, infeasible, failed, abandoned or expired");
      }
      request.add_states(state);
    }
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    SONDE_ASSIGN_OR_RETURN(const v1::ListTrialsResponse reply,
                           WithProgress("Reading trials", [&] { return AllTrials(client, request); }));
    return context.Print(reply, [&] { PrintTrials(session, reply.trials()); });
  }

  std::string session_;
  std::vector<std::string> states_;
  std::optional<std::uint64_t> since_;
};

class History : public Command {
  Usage Describe() override {
    return {"history",
            "Show every state that a trial has had",
            {{"SESSION", &session_, "Its id"}, {"TRIAL", &trial_, "The trial's id"}}};
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_));
    v1::GetTrialHistoryRequest request;
    request.set_session_id(session_);
    SONDE_ASSIGN_OR_RETURN(*request.mutable_trial_id(), FullTrialId(client, session_, trial_));
    SONDE_ASSIGN_OR_RETURN(const v1::GetTrialHistoryResponse reply, client.GetTrialHistory(request));
    return context.Print(reply, [&] {
      Row titles = TrialTitles(session.spec());
      titles.front() = "time";
      titles.insert(titles.end(), {"by", "why"});
      std::vector<Row> rows;
      for (const auto& revision : reply.revisions()) {
        Row& row = rows.emplace_back(TrialCells(session.spec(), revision.trial()));
        row.front() = LocalTime(revision.time().seconds());
        row.insert(row.end(), {revision.author(), revision.reason()});
      }
      PrintTable(titles, rows);
    });
  }

  std::string session_;
  std::string trial_;
};

}  // namespace

Commands TrialCommands() { return MakeCommands<Suggest, Report, Trials, Amend, Abandon, History>(); }

}  // namespace sonde::cli
