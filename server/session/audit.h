// Checks records that come from outside, since Ledger::Apply and the layers below it trust theirs.
#pragma once

#include "session/ledger.h"

namespace sonde {

// Refuses a record that cannot follow `ledger`. Returns its definition, or null if it has none.
absl::StatusOr<std::shared_ptr<const Definition>> Audit(const Ledger& ledger, const stored::Record& record);

}  // namespace sonde
