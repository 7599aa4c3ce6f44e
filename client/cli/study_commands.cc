// Commands that study strategies on experiments whose answers are known.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/errors.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/race.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

// The arguments that say what is learned, and for how long.
class CourseArguments {
 public:
  Usage AddTo(Usage usage) {
    usage.arguments.insert(
        usage.arguments.end(),
        {{"--budget N", &budget_, "How many experiments a campaign has. The default is 50, or the whole pool"},
         {"--at N,N,...", &checkpoints_, "After how many experiments to measure the error"},
         {"--response HEADING", &columns_.responses, "A column to predict. The default is the last column of numbers"},
         {"--parameter HEADING", &columns_.parameters, "A column of settings. The default is all others"},
         {"--labels HEADING", &columns_.labels, "A column whose numbers are labels"},
         {"--holdout SHARE", &holdout_, "The share of a table's settings kept for testing. The default is 0.25"}});
    return sheet_.AddTo(std::move(usage));
  }

  absl::StatusOr<Course> FromTable(const std::string& path) const {
    SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheet_.Load(path));
    SONDE_ASSIGN_OR_RETURN(Problem problem, TableProblem(sheet, columns_, holdout_));
    return From(std::move(problem));
  }

  absl::StatusOr<Course> From(Problem problem) const {
    constexpr double kUsualBudget = 50;
    double budget = checkpoints_.empty() ? kUsualBudget : std::ranges::max(checkpoints_);
    if (budget_) budget = *budget_;
    for (const double count : checkpoints_) {
      if (count < 1 || count > budget || count != std::floor(count)) {
        return absl::InvalidArgumentError(
            fmt::format("--at has {}, but takes whole numbers from 1 to the budget", count));
      }
    }
    if (budget < 1) return absl::InvalidArgumentError("--budget is 0, but must be at least 1");
    const int last = static_cast<int>(std::min<double>(budget, problem.most_experiments));
    if (checkpoints_.empty()) return Course{std::move(problem), DefaultCheckpoints(last)};
    std::set<int> counts = {last};
    for (const double count : checkpoints_) counts.insert(static_cast<int>(std::min<double>(count, last)));
    return Course{std::move(problem), {counts.begin(), counts.end()}};
  }

 private:
  std::optional<std::uint64_t> budget_;
  std::vector<double> checkpoints_;
  sheets::DraftOptions columns_;
  double holdout_ = 0.25;
  SheetArguments sheet_;
};

// The error of predicting the mean everywhere.
double StandardDeviation(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  double mean = 0;
  double variance = 0;
  for (const double value : values) mean += value / values.size();
  for (const double value : values) variance += std::pow(value - mean, 2) / values.size();
  return std::sqrt(variance);
}

void PrintReplay(const Instance& instance, const std::vector<CurvePoint>& curve) {
  constexpr double kBarCells = 30;
  for (int r = 0; r < instance.spec.responses_size(); ++r) {
    const double spread = StandardDeviation(instance.truth[r]);
    std::vector<Row> rows;
    for (const CurvePoint& point : curve) {
      const double share = point.errors[r] / spread;
      if (std::isnan(point.errors[r])) continue;
      Row& row = rows.emplace_back(Row{std::to_string(point.experiments), Rounded(point.errors[r], 3), "", ""});
      if (spread == 0) continue;
      row[2] = fmt::format("{:.0f}%", 100 * share);
      for (int cell = 0; cell < kBarCells * std::min(share, 1.5); ++cell) row[3] += "█";
    }
    PrintLine();
    PrintLine(fmt::format("Held-out error (RMSE) of {}, whose spread there is {}", instance.spec.responses(r).name(),
                          Rounded(spread, 3)));
    PrintTable({"experiments", "error", "of spread", ""}, rows);
  }
}

google::protobuf::Struct ReplayJson(const Instance& instance, const std::vector<CurvePoint>& curve) {
  std::vector<google::protobuf::Struct> responses;
  for (int r = 0; r < instance.spec.responses_size(); ++r) {
    std::vector<google::protobuf::Struct> points;
    points.reserve(curve.size());
    for (const CurvePoint& point : curve)
      points.push_back(JsonObject({{"experiments", point.experiments}, {"error", point.errors[r]}}));
    responses.push_back(JsonObject({{"name", instance.spec.responses(r).name()},
                                    {"spread", StandardDeviation(instance.truth[r])},
                                    {"curve", points}}));
  }
  return JsonObject({{"parameters", NamesOf(instance.spec.parameters())},
                     {"pool", RowCount(instance.spec.pool())},
                     {"held_out", RowCount(instance.test_points)},
                     {"responses", responses}});
}

class Replay : public Command {
  Usage Describe() override {
    return course_.AddTo({"replay",
                          "Replay past experiments, and show how the held-out error falls",
                          {{"FILE", &path_, "A CSV file with one experiment a row"},
                           {"--strategy STRATEGY", &strategy_, "default, bheem, a score's name, or YAML"},
                           {"--seed N", &seed_, "Fixes the held-out rows and the strategy's draws. The default is 0"}},
                          "Some settings are held out. The strategy picks from the others, and the table answers."});
  }

  absl::Status Run(Context& context) override {
    SONDE_ASSIGN_OR_RETURN(const v1::Strategy strategy, ParseStrategy(strategy_));
    SONDE_ASSIGN_OR_RETURN(const Course course, course_.FromTable(path_));
    const Instance instance = course.problem.instance(seed_.value_or(0));
    SONDE_ASSIGN_OR_RETURN(const Client client, context.ConnectForScratch());
    CatchInterrupts();
    SONDE_ASSIGN_OR_RETURN(const std::vector<CurvePoint> curve, [&] {
      Progress progress("Replaying", course.checkpoints.back());
      return Learn(client, instance, {strategy, seed_.value_or(0), course.checkpoints, "", [&](const v1::Trial&) {
                                        progress.Advance();
                                      }});
    }());
    return context.Print(ReplayJson(instance, curve), [&] {
      PrintLine(fmt::format("Chose among {}, with {} more held out. Parameters: {}",
                            Count(RowCount(instance.spec.pool()), "setting"), RowCount(instance.test_points),
                            fmt::join(NamesOf(instance.spec.parameters()), ", ")));
      PrintReplay(instance, curve);
    });
  }

  std::string path_;
  std::string strategy_ = "default";
  std::optional<std::uint64_t> seed_;
  CourseArguments course_;
};

void PrintStandings(const Standings& standings) {
  Row titles = {"experiments"};
  std::map<int, Row> by_count;
  for (const Curve& curve : standings.curves) {
    titles.push_back(curve.name);
    for (const Spread& point : curve.points) {
      Row& row = by_count.try_emplace(point.experiments, Row{std::to_string(point.experiments)}).first->second;
      row.resize(titles.size());
      row.back() =
          fmt::format("{} ({}–{})", Rounded(point.median, 3), Rounded(point.lower, 3), Rounded(point.upper, 3));
    }
  }
  std::vector<Row> rows;
  rows.reserve(by_count.size());
  for (const auto& [count, row] : by_count) rows.push_back(row);
  PrintLine(fmt::format("{}: RMSE of {}, median (quartiles) over {}", standings.problem, standings.response,
                        Count(standings.seeds, "seed")));
  PrintTable(titles, rows);
  PrintLine();
}

google::protobuf::Struct StandingsJson(const std::vector<Standings>& all) {
  std::vector<google::protobuf::Struct> rows;
  for (const Standings& standings : all) {
    for (const Curve& curve : standings.curves) {
      for (const Spread& point : curve.points) {
        rows.push_back(JsonObject({{"problem", standings.problem},
                                   {"response", standings.response},
                                   {"seeds", standings.seeds},
                                   {"strategy", curve.name},
                                   {"experiments", point.experiments},
                                   {"median", point.median},
                                   {"lower_quartile", point.lower},
                                   {"upper_quartile", point.upper}}));
      }
    }
  }
  return JsonObject({{"errors", rows}});
}

class Compare : public Command {
  Usage Describe() override {
    return course_.AddTo(
        {"compare",
         "Race strategies on test functions or on your own data",
         {{"PROBLEMS", &problems_, "CSV files of past experiments, or test functions"},
          {"-s,--strategy STRATEGY", &strategies_, "default, bheem, a score's name, YAML, or a name from --strategies"},
          {"--strategies FILE", &strategies_file_, "A YAML file of strategies by name"},
          {"--seeds N", &race_.seeds, "How many campaigns each strategy has on each problem. The default is 10"},
          {"--seed N", &first_seed_, "The first seed. The default is 0"},
          {"--snr DECIBELS", &snr_, "Add noise to test functions: 10 makes its variance a tenth of the mean square"},
          {"-j,--parallel N", &race_.parallel, "How many campaigns run at once. The default is one for each core"},
          {"--svg FILE", &svg_, "Where the plot goes. The default is compare.svg"},
          {"--journal FILE", &race_.journal, "Keep each campaign's figures here, and skip those that it has"}},
         "Without --strategy, it races all of --strategies, or else default, bheem and random. Test functions:\n\n" +
             FunctionList()});
  }

  absl::Status Run(Context& context) override {
    if (race_.seeds < 1 || race_.seeds > 100'000) return absl::InvalidArgumentError("--seeds must be from 1 to 100000");
    if (race_.parallel < 1 || race_.parallel > 1024)
      return absl::InvalidArgumentError("--parallel must be from 1 to 1024");
    race_.first_seed = first_seed_.value_or(0);
    SONDE_ASSIGN_OR_RETURN(race_.strategies, Strategies());
    for (const std::string& name : problems_) {
      SONDE_ASSIGN_OR_RETURN(Course course, CourseFor(name));
      race_.courses.push_back(std::move(course));
    }
    SONDE_RETURN_IF_ERROR(CheckWritable(svg_));
    SONDE_ASSIGN_OR_RETURN(const Client client, context.ConnectForScratch());
    CatchInterrupts();
    SONDE_ASSIGN_OR_RETURN(const std::vector<Standings> all, RunRace(client, race_));
    SONDE_RETURN_IF_ERROR(context.Print(StandingsJson(all), [&] { std::ranges::for_each(all, PrintStandings); }));
    if (!all.empty()) SONDE_RETURN_IF_ERROR(Plot(all));
    return Interrupted() ? absl::CancelledError("interrupted; only the seeds that had finished count")
                         : absl::OkStatus();
  }

  absl::StatusOr<Course> CourseFor(const std::string& name) const {
    auto function = FunctionProblem(name, snr_);
    if (!function.ok() && std::filesystem::exists(name)) return course_.FromTable(name);
    SONDE_RETURN_IF_ERROR(function.status());
    return course_.From(*std::move(function));
  }

  absl::StatusOr<std::vector<NamedStrategy>> Strategies() const {
    std::vector<NamedStrategy> defined;
    if (!strategies_file_.empty()) {
      SONDE_ASSIGN_OR_RETURN(defined, ReadStrategies(strategies_file_));
      if (strategies_.empty()) return defined;
    }
    std::vector<NamedStrategy> chosen;
    for (const std::string& name : strategies_.empty() ? Row{"default", "bheem", "random"} : strategies_) {
      const auto known = std::ranges::find(defined, name, &NamedStrategy::name);
      SONDE_ASSIGN_OR_RETURN(v1::Strategy strategy, known != defined.end() ? known->strategy : ParseStrategy(name));
      chosen.push_back({name, std::move(strategy)});
    }
    return chosen;
  }

  absl::Status Plot(const std::vector<Standings>& all) const {
    std::vector<Panel> panels;
    for (const Standings& standings : all) {
      const std::string response = standings.response == "y" ? "" : ": " + standings.response;
      panels.emplace_back(CurvePanel{standings.problem + response, standings.curves});
    }
    const int seeds = std::ranges::min(all, {}, &Standings::seeds).seeds;
    const std::string noise = snr_ ? fmt::format(", with noise at {} dB", *snr_) : "";
    SONDE_RETURN_IF_ERROR(WriteFile(
        svg_,
        ChartSvg("Error against experiments", "Median and quartiles over " + Count(seeds, "seed") + noise, panels)));
    Note("The plot is in " + svg_);
    return absl::OkStatus();
  }

  std::vector<std::string> problems_;
  std::vector<std::string> strategies_;
  std::string strategies_file_;
  std::optional<std::uint64_t> first_seed_;
  std::optional<double> snr_;
  std::string svg_ = "compare.svg";
  Race race_{.seeds = 10, .parallel = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()))};
  CourseArguments course_;
};

}  // namespace

Commands StudyCommands() { return MakeCommands<Replay, Compare>(); }

}  // namespace sonde::cli
