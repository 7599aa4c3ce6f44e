// The store's tables, and the steps from each format to the next.
#pragma once

#include "store/database.h"

namespace sonde {

// The format of the stores and export files that this build writes.
inline constexpr int kStoreFormat = 1;

// The database's format, or 0 if it is empty. Refuses one that is newer or not ours. Writes nothing.
absl::StatusOr<std::int64_t> StoredFormat(SqlConnection& connection);

// Brings a database to kStoreFormat in one transaction. Safe beside other processes that do the same.
absl::Status Migrate(Database& database);

}  // namespace sonde
