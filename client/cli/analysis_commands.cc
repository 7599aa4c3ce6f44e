// The commands that ask what a campaign has learned.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/sessions.h"
#include "cli/values.h"
#include "sheets/write.h"

namespace sonde::cli {
namespace {

Row EstimateRow(const std::string& response, const std::string& quantity, const v1::Estimate& estimate) {
  const double width = std::max(estimate.upper() - estimate.lower(), 1e-4 * std::abs(estimate.value()));
  return {response, quantity, RoundedBy(estimate.value(), width), RoundedBy(estimate.lower(), width),
          RoundedBy(estimate.upper(), width)};
}

std::string Percent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }

// A command that sends one request about a session, and prints the reply as JSON or for people.
template <typename Request, typename Response>
class Question : public Command {
 public:
  using Method = absl::StatusOr<Response> (Client::*)(const Request&) const;
  explicit Question(Method method) : method_(method) {}

  absl::Status Run(Context& context) final {
    SONDE_ASSIGN_OR_RETURN(const Client client, context.Connect());
    SONDE_ASSIGN_OR_RETURN(const v1::Session session, GetSession(client, session_id_));
    spec_ = session.spec();
    SONDE_ASSIGN_OR_RETURN(Request request, Ask());
    request.set_session_id(session_id_);
    if constexpr (requires { request.add_responses(); }) {
      for (const std::string& name : responses_) request.add_responses(name);
    }
    SONDE_ASSIGN_OR_RETURN(const Response reply, WithProgress("Working", [&] { return (client.*method_)(request); }));
    return Deliver(context, reply);
  }

 protected:
  virtual absl::StatusOr<Request> Ask() const { return Request(); }
  virtual void Print(const Response& reply) const = 0;
  virtual absl::Status Deliver(const Context& context, const Response& reply) const {
    return context.Print(reply, [&] { Print(reply); });
  }

  Argument SessionArgument() { return {"SESSION", &session_id_, "Its id"}; }
  Argument ResponseArgument() { return {"--response NAME", &responses_, "Only these responses"}; }
  const v1::SessionSpec& spec() const { return spec_; }
  bool names_responses() const { return !responses_.empty(); }

 private:
  Method method_;
  std::string session_id_;
  std::vector<std::string> responses_;
  v1::SessionSpec spec_;
};

class Stats : public Question<v1::GetStatisticsRequest, v1::GetStatisticsResponse> {
 public:
  Stats() : Question(&Client::GetStatistics) {}

  Usage Describe() override {
    return {"stats",
            "Show how the responses vary under the input distributions",
            {SessionArgument(),
             ResponseArgument(),
             {"-q,--quantile P", &probabilities_, "These quantiles, each between 0 and 1"}},
            "Each number comes with its 95% interval, which narrows as results come in."};
  }

 private:
  absl::StatusOr<v1::GetStatisticsRequest> Ask() const override {
    v1::GetStatisticsRequest request;
    request.mutable_probabilities()->Add(probabilities_.begin(), probabilities_.end());
    return request;
  }

  void Print(const v1::GetStatisticsResponse& reply) const override {
    std::vector<Row> rows;
    for (const auto& response : reply.responses()) {
      v1::Estimate stddev;
      stddev.set_value(std::sqrt(response.variance().value()));
      stddev.set_lower(std::sqrt(response.variance().lower()));
      stddev.set_upper(std::sqrt(response.variance().upper()));
      rows.push_back(EstimateRow(response.name(), "mean", response.mean()));
      rows.push_back(EstimateRow("", "variance", response.variance()));
      rows.push_back(EstimateRow("", "stddev", stddev));
      for (int i = 0; i < response.quantiles_size(); ++i) {
        rows.push_back(
            EstimateRow("", absl::StrCat(100 * reply.probabilities(i), "% quantile"), response.quantiles(i)));
      }
    }
    if (reply.has_in_spec_probability())
      rows.push_back(EstimateRow("(all)", "share in spec", reply.in_spec_probability()));
    PrintTable({"response", "quantity", "estimate", "at least", "at most"}, rows);
  }

  std::vector<double> probabilities_;
};

class Sensitivity : public Question<v1::GetSensitivityRequest, v1::GetSensitivityResponse> {
 public:
  Sensitivity() : Question(&Client::GetSensitivity) {}

  Usage Describe() override {
    return {"sensitivity",
            "Show each parameter's share of the responses' variance (Sobol indices)",
            {SessionArgument(), ResponseArgument()},
            "A first-order index is the parameter's effect by itself, and a total index includes its interactions.\n"
            "With more than 10 responses only the overall indices are shown, unless --response names some."};
  }

 private:
  void Print(const v1::GetSensitivityResponse& reply) const override {
    const auto value = [](const v1::Estimate& index) { return absl::StrFormat("%.3f", index.value()); };
    const auto interval = [](const v1::Estimate& index) {
      return absl::StrFormat("%.3f to %.3f", index.lower(), index.upper());
    };
    std::vector<Row> rows;
    const auto add = [&](std::string name, const auto& indices) {
      for (const auto& index : indices) {
        rows.push_back({std::exchange(name, ""), index.parameter(), value(index.first_order()),
                        interval(index.first_order()), value(index.total()), interval(index.total())});
      }
    };
    if (reply.responses_size() <= 10 || names_responses()) {
      for (const auto& response : reply.responses()) add(response.name(), response.indices());
    }
    if (reply.responses_size() > 1) add("(overall)", reply.overall());
    PrintTable({"response", "parameter", "first order", "95% interval", "total", "95% interval"}, rows);
  }
};

class Calibrate : public Question<v1::CalibrateRequest, v1::CalibrateResponse> {
 public:
  Calibrate() : Question(&Client::Calibrate) {}

  Usage Describe() override {
    return {"calibrate",
            "Find the parameter values that explain the observations",
            {SessionArgument(),
             {"-o,--output FILE", &file_, "Write the samples here as CSV, or with - to standard output"},
             sheet_arguments_.decimal(),
             {"-n,--samples N", &count_, "How many samples (default 2000)"},
             {"--ignore-surrogate-variance", &trusting_, "Treat the surrogate's mean as the simulator"}},
            "The observations are the spec's `observed`, and the prior is its input distributions."};
  }

 private:
  absl::StatusOr<v1::CalibrateRequest> Ask() const override {
    v1::CalibrateRequest request;
    if (count_) request.set_sample_count(std::min<std::uint64_t>(*count_, UINT32_MAX));
    request.set_ignore_surrogate_variance(trusting_);
    return request;
  }

  void Print(const v1::CalibrateResponse& reply) const override {
    std::vector<Row> rows;
    for (const auto& marginal : reply.marginals()) {
      Row& row = rows.emplace_back(Row{marginal.parameter()});
      for (const double number :
           {marginal.mean(), marginal.stddev(), marginal.lower(), marginal.median(), marginal.upper()}) {
        row.push_back(RoundedBy(number, marginal.stddev()));
      }
    }
    if (!rows.empty()) PrintTable({"parameter", "mean", "stddev", "2.5%", "median", "97.5%"}, rows);
    PrintLine();
    for (const v1::Column& column : reply.samples().columns()) PrintLabelShares(column);
    for (int a = 0; a < reply.marginals_size(); ++a) {
      for (int b = a + 1; b < reply.marginals_size(); ++b) {
        const double correlation = reply.marginals(a).correlations(b);
        if (std::abs(correlation) < 0.8) continue;
        PrintLine(absl::StrFormat("%s and %s are hard to tell apart (correlation %.2f).",
                                  reply.marginals(a).parameter(), reply.marginals(b).parameter(), correlation));
      }
    }
    PrintLine(absl::StrFormat("Log evidence %.2f; %.2f nats learned from the observations; %.0f effective samples.",
                              reply.log_evidence(), reply.kl_divergence(), reply.effective_samples()));
    PrintLine((reply.reliable() ? "Reliable. " : "Not reliable. ") + reply.reliability());
  }

  static void PrintLabelShares(const v1::Column& column) {
    std::map<std::string, double> shares;
    for (const std::string& label : column.labels()) shares[label] += 1.0 / column.labels_size();
    for (const auto& [label, share] : shares) {
      PrintLine(absl::StrCat(column.name(), " is ", label, " with probability ", Percent(share), "."));
    }
  }

  absl::Status Deliver(const Context& context, const v1::CalibrateResponse& reply) const override {
    SONDE_ASSIGN_OR_RETURN(const char decimal_mark, sheet_arguments_.DecimalMark());
    if (!file_.empty()) SONDE_RETURN_IF_ERROR(WriteFile(file_, sheets::TableCsv(reply.samples(), decimal_mark)));
    if (file_ != "-") return Question::Deliver(context, reply);
    if (!reply.reliable()) Warn(reply.reliability());
    return absl::OkStatus();
  }

  SheetArguments sheet_arguments_;
  std::string file_;
  std::optional<std::uint64_t> count_;
  bool trusting_ = false;
};

class Best : public Question<v1::GetBestRequest, v1::GetBestResponse> {
 public:
  Best() : Question(&Client::GetBest) {}

  Usage Describe() override {
    return {"best",
            "Show the best setting, predicted and measured",
            {SessionArgument(), {"--fix NAME=VALUE", &fixed_, "Hold a parameter at a value"}},
            "Both are judged by the model, so that a lucky reading does not win. Values are mean ± stddev."};
  }

 private:
  absl::StatusOr<v1::GetBestRequest> Ask() const override {
    v1::GetBestRequest request;
    SONDE_ASSIGN_OR_RETURN(*request.mutable_fixed(), ParsePoint(spec(), fixed_));
    return request;
  }

  void Print(const v1::GetBestResponse& reply) const override {
    std::vector<Row> rows;
    const auto add = [&](const std::string& name, const auto& cell) {
      rows.push_back({name, reply.has_predicted() ? cell(reply.predicted()) : "",
                      reply.has_measured() ? cell(reply.measured()) : ""});
    };
    for (const std::string& name : NamesOf(spec().parameters())) {
      add(name, [&](const auto& best) { return Exact(best.point().fields().at(name)); });
    }
    for (const std::string& name : NamesOf(spec().responses())) {
      if (!reply.predicted().mean().contains(name)) continue;
      add(name, [&](const auto& best) {
        return RoundedBy(best.mean().at(name), best.stddev().at(name)) + " ± " + Rounded(best.stddev().at(name), 2);
      });
    }
    if (reply.predicted().has_in_spec_probability()) {
      add("(in spec)", [](const auto& best) { return Percent(best.in_spec_probability()); });
    }
    if (reply.has_measured()) add("(trial)", [](const auto& best) { return best.trial_id(); });
    PrintTable({"", "best predicted", "best measured"}, rows);
    for (const std::string& warning : reply.warnings()) Warn(warning);
  }

  std::vector<std::string> fixed_;
};

class Diagnose : public Question<v1::GetDiagnosticsRequest, v1::GetDiagnosticsResponse> {
 public:
  Diagnose() : Question(&Client::GetDiagnostics) {}

  Usage Describe() override {
    return {"diagnose",
            "Show whether the model can be trusted, and whether you can stop",
            {SessionArgument(), ResponseArgument()},
            "LOO is each result against its prediction from all the others; about 95% should be covered.\n"
            "The map error is over the whole space and without noise. You can stop once its cautious upper value\n"
            "is within the response's target_error."};
  }

 private:
  using Found = v1::GetDiagnosticsResponse::Diagnostics;

  void Print(const v1::GetDiagnosticsResponse& reply) const override {
    std::vector<Row> rows;
    std::vector<Row> suspects;
    for (const Found& found : reply.responses()) {
      rows.push_back({found.name(), absl::StrCat(found.result_count()), Rounded(found.loo_error(), 3),
                      absl::StrFormat("%.3f", found.loo_r_squared()), Percent(found.coverage()),
                      Rounded(found.noise_stddev(), 3), Rounded(found.estimated_error(), 3),
                      Rounded(found.error_bound(), 3)});
      for (const auto& suspect : found.suspects()) {
        suspects.push_back({suspect.trial_id(), found.name(), Exact(suspect.value()), Rounded(suspect.predicted()),
                            Rounded(suspect.z_score(), 3)});
      }
    }
    PrintTable({"response", "results", "LOO error", "LOO R²", "covered", "noise", "map error", "at most"}, rows);
    PrintLine();
    if (reply.responses_size() <= 10) {
      for (const Found& found : reply.responses()) PrintDetails(found);
    }
    if (!suspects.empty()) {
      PrintTable({"suspect trial", "response", "reported", "expected", "stddevs off"}, suspects);
      PrintLine();
    }
    PrintLine(reply.advice());
  }

  static void PrintDetails(const Found& found) {
    std::vector<std::pair<double, std::string>> shares;
    for (const auto& [name, share] : found.importance()) shares.emplace_back(-share, name);
    std::ranges::sort(shares);
    std::vector<std::string> words;
    for (const auto& [negated, name] : shares) {
      if (-negated >= 0.001) words.push_back(name + " " + Percent(-negated));
    }
    PrintLine(absl::StrCat("What moves ", found.name(), ": ", absl::StrJoin(words, ", ")));
    words.clear();
    const auto& curve = found.learning_curve();
    for (const int i : std::set{curve.error_size() / 4, curve.error_size() / 2, curve.error_size() - 1}) {
      if (i > 0) words.push_back(absl::StrCat(Rounded(curve.error(i), 3), " at ", curve.results(i), " results"));
    }
    if (!words.empty()) PrintLine("Its error on new trials: " + absl::StrJoin(words, ", "));
    PrintLine();
  }
};

}  // namespace

Commands AnalysisCommands() { return MakeCommands<Best, Diagnose, Stats, Sensitivity, Calibrate>(); }

}  // namespace sonde::cli
