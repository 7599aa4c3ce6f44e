#include "session/reading.h"

#include <fmt/core.h>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace sonde {
namespace {

class ResultReader {
 public:
  ResultReader(const Definition& definition, const std::string& field, Violations& violations, Reading& reading)
      : definition_(definition), field_(field), violations_(violations), reading_(reading) {}

  void Value(const std::string& name, double value) {
    const std::optional<Outputs::Range> range = Find("values", name);
    if (!range) return;
    if (definition_.outputs[range->first].name != name) {
      return Refuse("values", name, "is a vector output; report it in `series`");
    }
    Keep("values", name, range->first, value);
  }

  void Series(const std::string& name, const v1::Series& series) {
    const std::optional<Outputs::Range> range = Find("series", name);
    if (!range) return;
    if (definition_.outputs[range->first].name == name)
      return Refuse("series", name, "is one number; report it in `values`");
    if (series.values_size() != range->count) {
      return Refuse("series", name,
                    fmt::format("has {} values, and its axis has {}", series.values_size(), range->count));
    }
    std::vector<bool> is_gap(range->count);
    for (const std::uint32_t gap : series.gaps()) {
      if (gap >= range->count)
        return Refuse("series", name,
                      fmt::format("has a gap at {}, past its last position, {}", gap, range->count - 1));
      is_gap[gap] = true;
    }
    for (int i = 0; i < range->count; ++i) {
      if (is_gap[i]) {
        reading_.gaps.push_back(range->first + i);
      } else {
        Keep("series", definition_.outputs[range->first + i].name, range->first + i, series.values(i));
      }
    }
  }

  // One for a whole vector output holds for each value that has none of its own.
  void Stddev(const std::string& name, double stddev) {
    const std::optional<Outputs::Range> range = Find("stddevs", name);
    if (!range) return;
    if (!std::isfinite(stddev) || stddev < 0) {
      return Refuse("stddevs", name, fmt::format("is {}, and must be finite and not negative", stddev));
    }
    const bool own = definition_.outputs[range->first].name == name;
    for (Index i = range->first; i < range->first + range->count; ++i) {
      const bool shares = !std::isnan(At(reading_.given.values(), i)) && std::isnan(At(reading_.given.stddevs(), i));
      if (own || shares) SetAt(*reading_.given.mutable_stddevs(), i, stddev);
    }
  }

  void Missing(const std::string& name) {
    const std::optional<Outputs::Range> range = Find("missing", name);
    if (!range) return;
    for (Index i = range->first; i < range->first + range->count; ++i) {
      if (!std::isnan(At(reading_.given.values(), i))) return Refuse("missing", name, "has a value in the same result");
    }
    for (Index i = range->first; i < range->first + range->count; ++i) reading_.given.add_missing(i);
  }

 private:
  std::optional<Outputs::Range> Find(const char* part, const std::string& name) {
    std::optional<Outputs::Range> range = definition_.outputs.Find(name);
    if (!range) {
      violations_.Add(absl::StrCat(field_, ".", part),
                      fmt::format("{} is not a response of this session, as {} is", Quote(name),
                                  Quote(definition_.spec.responses(0).name())));
    }
    return range;
  }

  void Keep(const char* part, const std::string& name, Index output, double value) {
    if (!std::isfinite(value)) {
      return Refuse(part, name,
                    fmt::format("is {}, and must be finite; if the measurement failed, report `failure`, or name the "
                                "response in `missing`",
                                value));
    }
    const double earlier = At(reading_.given.values(), output);
    if (!std::isnan(earlier) && earlier != value) {
      return Refuse(part, name, fmt::format("is {} here, and {} in `values`", value, earlier));
    }
    SetAt(*reading_.given.mutable_values(), output, value);
  }

  void Refuse(const char* part, const std::string& name, std::string problem) {
    violations_.Add(absl::StrCat(field_, ".", part, ".", name), std::move(problem));
  }

  const Definition& definition_;
  const std::string& field_;
  Violations& violations_;
  Reading& reading_;
};

}  // namespace

Reading ReadResult(const Definition& definition, const v1::Result& result, const std::string& field,
                   Violations& violations) {
  Reading reading;
  const bool has_trial = !result.trial_id().empty();
  if (result.has_point()) {
    reading.setting = definition.space.Read(result.point(), has_trial, field + ".point", violations);
  } else if (!has_trial) {
    violations.Add(field, "needs a trial_id or a point");
  }
  ResultReader reader(definition, field, violations, reading);
  for (const auto& [name, value] : result.values()) reader.Value(name, value);
  for (const auto& [name, series] : result.series()) reader.Series(name, series);
  for (const auto& [name, stddev] : result.stddevs()) reader.Stddev(name, stddev);
  absl::flat_hash_set<absl::string_view> seen;
  for (const std::string& name : result.missing()) {
    if (seen.insert(name).second) reader.Missing(name);
  }
  if (result.has_failure()) {
    // A failed trial still takes a late result, so nothing is missing for good.
    reading.given.clear_missing();
    reading.gaps.clear();
    if (std::ssize(result.failure().reason()) > kTextBytes) {
      violations.Add(field + ".failure.reason",
                     fmt::format("has {} bytes, and the most is {}", result.failure().reason().size(), kTextBytes));
    }
    *reading.given.mutable_failure() = result.failure();
  }
  for (const auto& [key, value] : result.metadata()) {
    stored::Outcome::Tag& tag = *reading.given.add_metadata();
    tag.set_key(key);
    tag.set_value(value);
  }
  return reading;
}

}  // namespace sonde
