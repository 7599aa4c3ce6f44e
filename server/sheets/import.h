// Works out what a file adds to a session, so that importing it again adds only what is new.
//
// A row with a trial id speaks of that trial. Any other row is, in this order: a result that the session has; the
// answer to a pending trial with the same settings; a completed or corrected row of the same file; or a new result.
// Each trial accounts for one row, so replicates are kept even if their values are equal.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sheets/read.h"

namespace sonde::sheets {

struct ImportOptions {
  // What a row that contradicts an earlier import is: an error, a correction, or a further measurement.
  enum class Changed { kRefuse, kAmend, kAdd };
  Changed changed = Changed::kRefuse;  // --changed
  bool all_new = false;                // --all-new: no row without a trial id is one that the session has
};

struct ImportPlan {
  struct Step {
    int row;
    v1::Result result;
  };
  std::vector<Step> reports;
  std::vector<v1::AmendTrialRequest> amendments;
  std::vector<int> known;  // the rows that the session has already
};

using HistoryOf = std::function<absl::StatusOr<v1::GetTrialHistoryResponse>(const std::string& trial_id)>;

// `trials` are all of the session's. The last part of `path` ties the rows to later imports of the same file.
absl::StatusOr<ImportPlan> PlanImport(const std::string& path, std::vector<ResultRow> rows, const v1::Session& session,
                                      const google::protobuf::RepeatedPtrField<v1::Trial>& trials,
                                      const HistoryOf& history, const ImportOptions& options = {},
                                      Notes* notes = nullptr);

}  // namespace sonde::sheets
