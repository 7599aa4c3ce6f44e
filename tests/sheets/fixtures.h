// A small spec, and short ways to read text under it.
#pragma once

#include <string>

#include "sheets/read.h"
#include "support/testing.h"

namespace sonde::sheets {

inline constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

inline v1::SessionSpec CoatingSpec() {
  return test::Json(R"({
    "parameters": [{"name": "oven_temp", "continuous": {"min": 0, "max": 2000}, "unit": "K"},
                   {"name": "solvent", "categorical": {"labels": ["THF", "ethyl acetate", "é", "Co", "CO", "mean"]}}],
    "responses": [{"name": "yield"}, {"name": "purity"}]})");
}

inline Sheet SheetOf(const std::string& text, const SheetOptions& options = {}) {
  return test::Ok(Sheet::Parse("runs.csv", text, options));
}

}  // namespace sonde::sheets
