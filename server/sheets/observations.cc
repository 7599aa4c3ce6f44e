// Real-world data to calibrate against.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sheets/cells.h"
#include "sheets/read.h"
#include "sheets/reader.h"

namespace sonde::sheets {
namespace {

struct ObservationColumns {
  int value = kNoColumn;
  int axis = kNoColumn;
  int stddev = kNoColumn;
  int relative = kNoColumn;
};

struct Observation {
  double value = 0;
  double stddev = 0;
};

bool IsGap(std::string_view text) { return text.empty() || ParseWord(text) == Word::kMissing; }

// An error as a share of the value: "5%", or a plain number where `plain_is_share`.
std::optional<double> ReadShare(Reader& reader, int row, int column, bool plain_is_share) {
  const std::string_view text = reader.Text(row, column);
  if (!text.ends_with('%')) return plain_is_share && !IsGap(text) ? reader.Stddev(row, column) : std::nullopt;
  const std::string_view number = text.substr(0, text.size() - 1);
  const std::optional<double> percent = ParseNumber(number, number.find(',') == std::string_view::npos ? '.' : ',');
  if (percent && *percent >= 0) return *percent / 100;
  reader.Refuse(row, column, Quote(std::string(text)) + " is not a percentage of 0 or more");
  return 0;
}

// A row's own errors replace the spec's. Given both kinds, their variances add.
Observation ReadObservation(Reader& reader, int row, const ObservationColumns& columns,
                            const v1::Response::Observed& defaults) {
  const std::optional<double> value = reader.Number(row, columns.value);
  std::optional<double> share = ReadShare(reader, row, columns.stddev, false);
  std::optional<double> absolute;
  if (!share && !IsGap(reader.Text(row, columns.stddev))) absolute = reader.Stddev(row, columns.stddev);
  if (const std::optional<double> relative = ReadShare(reader, row, columns.relative, true)) {
    share = std::hypot(share.value_or(0), *relative);
  }
  if (!share && !absolute) {
    absolute = defaults.stddev();
    share = defaults.relative_stddev();
  }
  if (!value) return {};
  const double stddev = std::hypot(absolute.value_or(0), share.value_or(0) * *value);
  if (stddev == 0) {
    reader.Refuse(row, columns.value,
                  "it needs an error above 0, from a column stddev or relative_stddev, or from the spec's `observed`");
  }
  return {*value, stddev};
}

// Where on the axis a row lies. A file's positions are often rounded, and an axis often computed.
std::optional<int> FindPosition(Reader& reader, int row, int column, const v1::Response::Axis& axis) {
  constexpr double kTolerance = 1e-9;
  const std::optional<double> position = reader.Number(row, column);
  if (!position || axis.values().empty()) return std::nullopt;
  const auto nearest = std::ranges::min_element(axis.values(), {}, [&](double x) { return std::abs(x - *position); });
  if (std::abs(*nearest - *position) <= kTolerance * std::abs(*nearest)) return nearest - axis.values().begin();
  reader.Refuse(row, column, fmt::format("{} is not on the spec's axis, where the nearest is {}", *position, *nearest));
  return std::nullopt;
}

void Store(const std::vector<std::optional<Observation>>& observations, v1::Response& response) {
  v1::Response::Observed& observed = *response.mutable_observed();
  observed.Clear();
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const Observation observation = observations[i].value_or(Observation{.value = 0, .stddev = 1});
    if (!response.has_axis()) {
      observed.set_value(observation.value);
      observed.set_stddev(observation.stddev);
      return;
    }
    if (!observations[i]) observed.mutable_series()->add_gaps(i);
    observed.mutable_series()->add_values(observation.value);
    observed.add_stddevs(observation.stddev);
  }
}

void ReadResponse(Reader& reader, const std::vector<int>& rows, const ObservationColumns& columns,
                  v1::Response& response) {
  if (response.has_axis() && response.axis().values().empty()) {
    for (const int row : rows) {
      if (reader.Text(row, columns.axis).empty()) continue;
      response.mutable_axis()->add_values(reader.Number(row, columns.axis).value_or(0));
    }
  }
  std::vector<std::optional<Observation>> observations(response.has_axis() ? response.axis().values_size() : 1);
  for (const int row : rows) {
    if (IsGap(reader.Text(row, columns.value))) continue;
    const std::optional<int> at = response.has_axis() ? FindPosition(reader, row, columns.axis, response.axis()) : 0;
    if (!at) continue;
    if (observations[*at]) reader.Refuse(row, columns.value, "an earlier row observes the same value. Give their mean");
    observations[*at] = ReadObservation(reader, row, columns, response.observed());
  }
  if (std::ranges::none_of(observations, [](const auto& observation) { return observation.has_value(); })) {
    reader.Refuse("there is no observation of " + Quote(response.name()));
  }
  Store(observations, response);
}

// Each response's columns. Axes and errors without a response's name serve all responses.
std::vector<ObservationColumns> FindObservationColumns(Reader& reader, const v1::SessionSpec& spec) {
  std::vector<Wanted> wanted;
  std::vector<std::string> names;
  for (const v1::Response& response : spec.responses()) {
    wanted.push_back({response.name(), response.unit()});
    names.push_back(response.name());
  }
  const std::vector<int> values = reader.FindHeader(wanted);
  const std::vector<int> stddevs = reader.ClaimStddevs(names);
  const int any_stddev = reader.Claim("stddev");
  const int any_relative = reader.Claim("relative_stddev");
  std::map<std::string, int> axes;
  std::vector<ObservationColumns> all(names.size());
  for (int i = 0; i < spec.responses_size(); ++i) {
    if (values[i] == kNoColumn) continue;
    const int relative = reader.Claim(names[i] + "_relative_stddev");
    all[i] = {.value = values[i],
              .stddev = stddevs[i] == kNoColumn ? any_stddev : stddevs[i],
              .relative = relative == kNoColumn ? any_relative : relative};
    if (!spec.responses(i).has_axis()) continue;
    const std::string& axis = spec.responses(i).axis().name();
    if (!axes.contains(axis)) axes[axis] = reader.Claim(axis);
    all[i].axis = axes[axis];
    if (all[i].axis == kNoColumn) reader.RefuseAbsent(Quote(axis) + ", the name of the axis of " + Quote(names[i]));
  }
  if (!names.empty() && std::ranges::max(values) == kNoColumn) {
    reader.RefuseAbsent("a response, such as " + Quote(names[0]));
  }
  return all;
}

}  // namespace

absl::StatusOr<v1::SessionSpec> ReadObservations(const Sheet& sheet, v1::SessionSpec spec, Notes* notes) {
  Reader reader(sheet, notes);
  const std::vector<ObservationColumns> columns = FindObservationColumns(reader, spec);
  SONDE_RETURN_IF_ERROR(reader.status());
  reader.NoteUnclaimed();
  const std::vector<int> rows = reader.DataRows();
  for (int i = 0; i < spec.responses_size(); ++i) {
    if (columns[i].value != kNoColumn) ReadResponse(reader, rows, columns[i], *spec.mutable_responses(i));
  }
  SONDE_RETURN_IF_ERROR(reader.status());
  return spec;
}

}  // namespace sonde::sheets
