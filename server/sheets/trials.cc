#include "sheets/trials.h"

#include "absl/container/flat_hash_set.h"
#include "sheets/cells.h"

namespace sonde::sheets {

v1::Result FlatResult(const v1::SessionSpec& spec, const v1::Trial& trial) {
  v1::Result result;
  result.set_trial_id(trial.trial_id());
  *result.mutable_point() = trial.point();
  *result.mutable_values() = trial.values();
  *result.mutable_stddevs() = trial.stddevs();
  *result.mutable_metadata() = trial.metadata();
  if (trial.has_failure()) *result.mutable_failure() = trial.failure();

  const absl::flat_hash_set<std::string> missing(trial.missing().begin(), trial.missing().end());
  for (const v1::Response& response : spec.responses()) {
    const auto found = trial.series().find(response.name());
    const v1::Series& series = found == trial.series().end() ? v1::Series::default_instance() : found->second;
    const absl::flat_hash_set<int> gaps(series.gaps().begin(), series.gaps().end());
    const std::vector<std::string> names = ValueNames(response);
    for (int i = 0; i < std::ssize(names); ++i) {
      if (i < series.values_size() && !gaps.contains(i)) {
        (*result.mutable_values())[names[i]] = series.values(i);
      } else if (missing.contains(names[i]) || missing.contains(response.name())) {
        result.add_missing(names[i]);
      }
    }
  }
  return result;
}

}  // namespace sonde::sheets
