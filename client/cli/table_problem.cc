#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <random>

#include "base/errors.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/problem.h"
#include "cli/values.h"

namespace sonde::cli {
namespace {

using SettingKey = std::vector<std::string>;

SettingKey KeyOf(const v1::SessionSpec& spec, const google::protobuf::Struct& point) {
  SettingKey key;
  for (const v1::Parameter& parameter : spec.parameters()) {
    const google::protobuf::Value& value = point.fields().at(parameter.name());
    key.push_back(value.has_number_value() ? Exact(value.number_value() + 0.0) : value.string_value());  // -0 is 0
  }
  return key;
}

struct PastExperiments {
  v1::SessionSpec spec;
  std::map<SettingKey, std::vector<v1::Result>> by_setting;
};

class TableLookup : public Experiment {
 public:
  TableLookup(std::shared_ptr<const PastExperiments> past, std::uint64_t seed)
      : past_(std::move(past)), random_(seed) {}

  absl::StatusOr<v1::Result> Run(const v1::Trial& trial) override {
    const std::vector<v1::Result>& rows = past_->by_setting.at(KeyOf(past_->spec, trial.point()));
    v1::Result result = rows[random_() % rows.size()];
    result.clear_point();
    if (result.has_failure()) return result;
    result.clear_missing();
    for (const v1::Response& response : past_->spec.responses()) {
      if (!result.values().contains(response.name())) result.add_missing(response.name());
    }
    return result;
  }

 private:
  std::shared_ptr<const PastExperiments> past_;
  std::mt19937_64 random_;
};

double MeanOf(const std::vector<v1::Result>& rows, const std::string& response) {
  double sum = 0;
  int count = 0;
  for (const v1::Result& row : rows) {
    if (!row.values().contains(response)) continue;
    sum += row.values().at(response);
    ++count;
  }
  return count > 0 ? sum / count : NAN;
}

// Whole settings are held out, so that no replicate of a test point can be learned from.
Instance TableInstance(const std::shared_ptr<const PastExperiments>& past, std::size_t held_out, std::uint64_t seed) {
  std::vector<const std::vector<v1::Result>*> settings;
  for (const auto& [key, rows] : past->by_setting) settings.push_back(&rows);
  std::mt19937_64 random(seed);
  std::ranges::shuffle(settings, random);

  Instance instance{.spec = past->spec, .experiment = std::make_unique<TableLookup>(past, random())};
  instance.truth.resize(past->spec.responses_size());
  for (std::size_t i = 0; i < settings.size(); ++i) {
    AppendRow(past->spec, settings[i]->front().point(),
              i < held_out ? instance.test_points : *instance.spec.mutable_pool());
    for (int r = 0; i < held_out && r < past->spec.responses_size(); ++r) {
      instance.truth[r].push_back(MeanOf(*settings[i], past->spec.responses(r).name()));
    }
  }
  return instance;
}

// A vector output is replayed as its single values.
v1::SessionSpec Flattened(v1::SessionSpec spec) {
  const auto responses = std::exchange(*spec.mutable_responses(), {});
  for (const v1::Response& response : responses) {
    if (!response.has_axis()) *spec.add_responses() = response;
    for (const double position : response.axis().values()) {
      spec.add_responses()->set_name(fmt::format("{}[{}]", response.name(), position));
    }
  }
  return spec;
}

}  // namespace

absl::StatusOr<Problem> TableProblem(const sheets::Sheet& sheet, sheets::DraftOptions columns, double holdout) {
  constexpr int kFewestSettings = 5;
  if (holdout <= 0 || holdout >= 1) {
    return absl::InvalidArgumentError(fmt::format("--holdout is {}, but must be a share between 0 and 1", holdout));
  }
  sheets::Notes notes;
  columns.mixtures = false;
  SONDE_ASSIGN_OR_RETURN(const v1::SessionSpec draft, sheets::DraftSpec(sheet, columns, &notes));
  SONDE_ASSIGN_OR_RETURN(const std::vector<sheets::ResultRow> rows, sheets::ReadResults(sheet, draft));
  PrintNotes(notes);

  const auto past = std::make_shared<PastExperiments>(PastExperiments{.spec = Flattened(draft)});
  std::string content = draft.ShortDebugString();
  for (const sheets::ResultRow& row : rows) {
    const bool transient = row.result.has_failure() && !row.result.failure().infeasible();
    if (row.excluded || transient || row.result.point().fields_size() < draft.parameters_size()) continue;
    past->by_setting[KeyOf(draft, row.result.point())].push_back(row.result);
    content += row.result.ShortDebugString();
  }
  const int settings = static_cast<int>(past->by_setting.size());
  if (settings < kFewestSettings) {
    return absl::InvalidArgumentError(fmt::format("{} has results at {}, but a replay needs at least {}", sheet.name(),
                                                  Count(settings, "setting"), kFewestSettings));
  }
  const int held_out = std::clamp(static_cast<int>(std::lround(holdout * settings)), 1, settings - 1);
  return Problem{std::filesystem::path(sheet.name()).stem(),
                 fmt::format("{} held out of {:x}", held_out, std::hash<std::string>()(content)), settings - held_out,
                 [=](std::uint64_t seed) { return TableInstance(past, held_out, seed); }};
}

}  // namespace sonde::cli
