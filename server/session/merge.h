// How one result changes one trial.
#pragma once

#include "session/reading.h"

namespace sonde {

// Where ReportResult would have to overwrite something. Null for AmendTrial, which may.
using Conflicts = std::vector<Violation>*;

// The trial's outcome after the reading. What cannot be interpreted goes to `violations`.
stored::Outcome Merge(const Definition& definition, const stored::Origin& origin, stored::Outcome outcome,
                      const Reading& reading, const std::string& field, Violations& violations, Conflicts conflicts);

}  // namespace sonde
