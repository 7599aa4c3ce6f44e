// Results as people type them and as programs print them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sonde/v1/session.pb.h"
#include "sonde/v1/trial.pb.h"

namespace sonde::cli {

// The settings and values that NAME=VALUE words give. A vector output's values are separated by commas, with nothing
// at a gap.
absl::StatusOr<v1::Result> ParseResultWords(const v1::SessionSpec& spec, const std::vector<std::string>& words);

// A program's whole result, in one of these forms:
//   61.2 0.93                               every value in spec order, separated by spaces or commas
//   hardness=61.2 density=0.93
//   {"hardness": 61.2, "head": [1, null]}   null is missing; also "stddevs": {...}; other entries become metadata
//   {"values": {...}, "series": {...}}      a Result of the API
//   infeasible: REASON                      or {"infeasible": true, "reason": ...}
absl::StatusOr<v1::Result> ParseProgramResult(const v1::SessionSpec& spec, const std::string& text);

}  // namespace sonde::cli
