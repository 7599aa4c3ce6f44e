// A trial in the flat form of a spreadsheet's row.
#pragma once

#include "sonde/v1/session.pb.h"
#include "sonde/v1/trial.pb.h"

namespace sonde::sheets {

// All that has been reported for `trial`, with each value of a vector output under its own name.
v1::Result FlatResult(const v1::SessionSpec& spec, const v1::Trial& trial);

}  // namespace sonde::sheets
