// Whole sessions as files: an ExportFile message, which is the log with a header.
#pragma once

#include "session/catalog.h"

namespace sonde {

// The parts hold the log as it was at the first of them. It is not replayed.
absl::StatusOr<v1::ExportSessionResponse> Export(Store& store, const v1::ExportSessionRequest& request);

// Trusts nothing in the file.
absl::StatusOr<v1::Session> Import(Catalog& catalog, JournalCache& cache, const v1::ImportSessionRequest& request,
                                   const Call& call);

}  // namespace sonde
