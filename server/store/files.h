// The files around a SQLite store. Errors are the store's own: full, or unavailable.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace sonde {

// The failure of `action`, going by errno.
absl::Status FileError(const std::string& action, const std::filesystem::path& path);

absl::Status SyncPath(const std::filesystem::path& path);

// Creates the file and its folders, for their owner alone. It leaves an existing file unopened: closing any descriptor
// of it would drop this process's SQLite locks.
absl::Status MakePrivateFile(const std::filesystem::path& file);

// Gives `path` to the owner of `model`, if this process may.
void MatchOwner(const std::filesystem::path& path, const std::filesystem::path& model);

// Both are 0 if there is no such file.
std::uint64_t InodeOf(const std::filesystem::path& file);
std::int64_t SizeOf(const std::filesystem::path& file);

}  // namespace sonde
