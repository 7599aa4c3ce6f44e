#include "cli/race.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <thread>

#include "base/errors.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

using google::protobuf::Struct;

struct Heat {
  const Course& course;
  const NamedStrategy& strategy;
  std::uint64_t seed;

  // All that decides the outcome, apart from the version of sonde.
  std::string Key() const {
    return fmt::format("{} ({}) at {}, seed {}: {}", course.problem.name, course.problem.fingerprint,
                       fmt::join(course.checkpoints, ","), seed, strategy.strategy.ShortDebugString());
  }
};

// The errors of finished campaigns. Thread-safe.
class Journal {
 public:
  absl::Status Open(const std::string& path) {
    if (path.empty()) return absl::OkStatus();
    std::ifstream old(path);
    bool ends_in_mid_line = false;
    for (std::string line; std::getline(old, line);) {
      Struct record;
      ends_in_mid_line = old.eof();
      if (google::protobuf::util::JsonStringToMessage(line, &record).ok() && record.fields().contains("key")) {
        Remember(record);
      } else if (!line.starts_with('{')) {  // a line that a kill cut short is only run again
        return absl::InvalidArgumentError(path + " is not a journal of `sonde compare`, so it is left as it is");
      }
    }
    path_ = path;
    file_.open(path, std::ios::app);
    return Append(ends_in_mid_line ? "\n" : "");
  }

  absl::Status Add(const Struct& record) {
    const std::lock_guard lock(mutex_);
    Remember(record);
    return path_.empty() ? absl::OkStatus() : Append(ToJson(record) + "\n");
  }

  // By checkpoint, then by response; or null.
  const google::protobuf::ListValue* Errors(const Heat& heat) const {
    const std::lock_guard lock(mutex_);
    const auto found = errors_.find(heat.Key());
    return found == errors_.end() ? nullptr : &found->second;
  }

 private:
  void Remember(const Struct& record) {
    errors_.emplace(record.fields().at("key").string_value(), record.fields().at("errors").list_value());
  }

  absl::Status Append(const std::string& text) {
    return file_ << text << std::flush ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write " + path_);
  }

  mutable std::mutex mutex_;
  std::string path_;
  std::ofstream file_;
  std::map<std::string, google::protobuf::ListValue> errors_;
};

absl::StatusOr<Struct> RunHeat(const Client& client, const Heat& heat) {
  std::vector<Struct> weights;
  Learning learning{heat.strategy.strategy, heat.seed, heat.course.checkpoints};
  learning.on_trial = [&](const v1::Trial& trial) {
    if (!trial.explanation().has_weight_posterior()) return;
    const v1::WeightPosterior& weight = trial.explanation().weight_posterior();
    weights.push_back(JsonObject({{"mean", weight.mean()},
                                  {"r_hat", weight.r_hat()},
                                  {"effective_samples", weight.effective_samples()},
                                  {"prior_used", weight.prior_used()}}));
  };
  const auto curve = Learn(client, heat.course.problem.instance(heat.seed), learning);
  if (!curve.ok()) {
    return absl::Status(curve.status().code(), fmt::format("{} on {}: {}", heat.strategy.name, heat.course.problem.name,
                                                           std::string(curve.status().message())));
  }
  std::vector<int> experiments;
  std::vector<std::vector<double>> errors;
  for (const CurvePoint& point : *curve) {
    experiments.push_back(point.experiments);
    errors.push_back(point.errors);
  }
  return JsonObject({{"key", heat.Key()},
                     {"problem", heat.course.problem.name},
                     {"strategy", heat.strategy.name},
                     {"seed", heat.seed},
                     {"experiments", experiments},
                     {"errors", errors},
                     {"weights", weights}});
}

absl::Status RunHeats(const Client& client, const std::vector<Heat>& heats, int parallel, Journal& journal) {
  Progress progress("Campaigns", heats.size());
  std::atomic<std::size_t> next = 0;
  std::vector<absl::Status> outcomes(std::min<std::size_t>(parallel, heats.size()));
  std::vector<std::jthread> workers;
  workers.reserve(outcomes.size());
  for (absl::Status& outcome : outcomes) {
    workers.emplace_back([&] {
      for (std::size_t i = next++; i < heats.size(); i = next++) {
        const absl::StatusOr<Struct> record = RunHeat(client, heats[i]);
        outcome = record.ok() ? journal.Add(*record) : record.status();
        if (!outcome.ok()) next = heats.size();
        progress.Advance();
      }
    });
  }
  workers.clear();
  for (const absl::Status& outcome : outcomes) {
    if (!absl::IsCancelled(outcome)) SONDE_RETURN_IF_ERROR(outcome);
  }
  return absl::OkStatus();
}

double Quantile(const std::vector<double>& sorted, double share) {
  const double position = share * (sorted.size() - 1);
  return std::lerp(sorted[std::floor(position)], sorted[std::ceil(position)], position - std::floor(position));
}

Curve Summarise(const Journal& journal, const Course& course, const NamedStrategy& strategy,
                const std::vector<std::uint64_t>& seeds, int response) {
  Curve curve{.name = strategy.name};
  for (int at = 0; at < std::ssize(course.checkpoints); ++at) {
    std::vector<double> errors;
    for (const std::uint64_t seed : seeds) {
      const google::protobuf::ListValue& all = *journal.Errors({course, strategy, seed});
      if (at >= all.values_size()) continue;
      const google::protobuf::Value& error = all.values(at).list_value().values().at(response);
      if (error.has_number_value()) errors.push_back(error.number_value());
    }
    if (errors.empty()) continue;
    std::ranges::sort(errors);
    curve.points.push_back(
        {course.checkpoints[at], Quantile(errors, 0.25), Quantile(errors, 0.5), Quantile(errors, 0.75)});
  }
  return curve;
}

void AddStandings(const Journal& journal, const Race& race, const Course& course, std::vector<Standings>& all) {
  std::vector<std::uint64_t> seeds;
  for (int i = 0; i < race.seeds; ++i) {
    const std::uint64_t seed = race.first_seed + i;
    const auto finished = [&](const NamedStrategy& strategy) {
      return journal.Errors({course, strategy, seed}) != nullptr;
    };
    if (std::ranges::all_of(race.strategies, finished)) seeds.push_back(seed);
  }
  if (seeds.empty()) return;
  const std::vector<std::string> responses = NamesOf(course.problem.instance(0).spec.responses());
  for (int response = 0; response < std::ssize(responses); ++response) {
    Standings& standings =
        all.emplace_back(Standings{course.problem.name, responses[response], static_cast<int>(seeds.size())});
    for (const NamedStrategy& strategy : race.strategies) {
      standings.curves.push_back(Summarise(journal, course, strategy, seeds, response));
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Standings>> RunRace(const Client& client, const Race& race) {
  Journal journal;
  SONDE_RETURN_IF_ERROR(journal.Open(race.journal));
  std::vector<Heat> heats;
  for (int i = 0; i < race.seeds; ++i) {
    for (const Course& course : race.courses) {
      for (const NamedStrategy& strategy : race.strategies) {
        const Heat heat{course, strategy, race.first_seed + i};
        if (journal.Errors(heat) == nullptr) heats.push_back(heat);
      }
    }
  }
  SONDE_RETURN_IF_ERROR(RunHeats(client, heats, race.parallel, journal));
  std::vector<Standings> all;
  for (const Course& course : race.courses) AddStandings(journal, race, course, all);
  return all;
}

}  // namespace sonde::cli
