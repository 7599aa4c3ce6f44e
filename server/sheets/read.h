// A spreadsheet's meaning under a spec. A file is read wholly or refused, with reason INVALID_SHEET and each bad
// cell's row and column. docs/spreadsheets.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sheets/sheet.h"
#include "sonde/v1/session.pb.h"
#include "sonde/v1/trial.pb.h"

namespace sonde::sheets {

// Sentences for the user about what was passed over or assumed. Functions append to it unless it is null.
using Notes = std::vector<std::string>;

// A column for each parameter, in spec order: points to predict at, or a pool.
absl::StatusOr<v1::Table> ReadPoints(const Sheet& sheet, const v1::SessionSpec& spec, Notes* notes = nullptr);

struct ResultRow {
  int number = 0;  // as a spreadsheet shows it
  // Each value of a vector output goes by its own name, "head[0.5]". An empty cell is in neither `values` nor
  // `missing`. Without `trial_id`, the point is complete.
  v1::Result result;
  std::string session_id;  // where `trial_id` belongs, if the file says
  std::optional<bool> excluded;
  std::vector<std::string> blank;  // the values whose column is there, and whose cell is empty

  bool filled() const { return !result.values().empty() || !result.missing().empty() || result.has_failure(); }
};

// The rows that hold a value, a missing mark, a failure or a trial id.
absl::StatusOr<std::vector<ResultRow>> ReadResults(const Sheet& sheet, const v1::SessionSpec& spec,
                                                   Notes* notes = nullptr);

// `spec`, with `observed` set on each response that has a column. A vector output takes one row for each position,
// from a column named as its axis; an axis without values takes the file's. Errors come from NAME_stddev or `stddev`
// ("5%" is relative) and NAME_relative_stddev or `relative_stddev`, or else stay as the spec has them.
absl::StatusOr<v1::SessionSpec> ReadObservations(const Sheet& sheet, v1::SessionSpec spec, Notes* notes = nullptr);

struct DraftOptions {
  std::vector<std::string> responses;   // --response: headings. The default is the last column of numbers.
  std::vector<std::string> parameters;  // --parameter: headings. The default is all others that look like settings.
  std::vector<std::string> labels;      // --labels: headings whose cells are labels even if they look like numbers
  bool mixtures = true;                 // turn off for a pool, whose rounded rows may miss the total
};

// A spec under which the file can be read: bounds from its values, with labels, integers, log scales and mixtures
// recognised, and ids, notes and constants left out. It has no pool, strategy, budget or seed.
absl::StatusOr<v1::SessionSpec> DraftSpec(const Sheet& sheet, const DraftOptions& options = {}, Notes* notes = nullptr);

}  // namespace sonde::sheets
