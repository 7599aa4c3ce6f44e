#include "store/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "store/database.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

absl::Status MakePrivateFolder(const fs::path& folder) {
  if (access(folder.c_str(), F_OK) == 0) return absl::OkStatus();
  SONDE_RETURN_IF_ERROR(MakePrivateFolder(folder.parent_path()));
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) return FileError("create", folder);
  return SyncPath(folder.parent_path());
}

struct stat StatusOf(const fs::path& path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  return status;
}

}  // namespace

absl::Status FileError(const std::string& action, const fs::path& path) {
  const int error = errno;
  const std::string detail =
      fmt::format("cannot {} {}: {}", action, path.string(), std::system_category().message(error));
  return error == ENOSPC ? StoreFull(detail) : StoreUnavailable(detail);
}

absl::Status SyncPath(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return FileError("open", path);
  const absl::Cleanup close_it = [descriptor] { close(descriptor); };
  return fsync(descriptor) == 0 ? absl::OkStatus() : FileError("sync", path);
}

absl::Status MakePrivateFile(const fs::path& file) {
  SONDE_RETURN_IF_ERROR(MakePrivateFolder(file.parent_path()));
  const int descriptor = open(file.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return errno == EEXIST ? absl::OkStatus() : FileError("create", file);
  close(descriptor);
  return absl::OkStatus();
}

void MatchOwner(const fs::path& path, const fs::path& model) {
  const struct stat status = StatusOf(model);
  std::ignore = lchown(path.c_str(), status.st_uid, status.st_gid);
}

std::uint64_t InodeOf(const fs::path& file) { return StatusOf(file).st_ino; }
std::int64_t SizeOf(const fs::path& file) { return StatusOf(file).st_size; }

}  // namespace sonde
