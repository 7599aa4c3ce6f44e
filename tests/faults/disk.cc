#include "faults/disk.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <mutex>
#include <random>
#include <vector>

namespace sonde::test {

struct FaultyDisk::State {
  struct Write {
    std::size_t offset;
    std::string bytes;  // none for a truncation
  };
  struct File {
    std::string durable;
    std::vector<Write> unsynced;
    std::int64_t size = 0;
  };
  struct Handle {
    std::string path;
    const sqlite3_io_methods* real;
    sqlite3_io_methods methods;
  };

  bool Powered() { return operations_left-- > 0; }

  sqlite3_vfs* real = sqlite3_vfs_find(nullptr);
  sqlite3_vfs vfs = *real;
  std::mutex mutex;
  std::map<std::string, File> files;
  std::map<sqlite3_file*, Handle> handles;
  std::int64_t operations_left = std::numeric_limits<std::int64_t>::max();
  std::int64_t free_bytes = std::int64_t{1} << 60;
  bool syncs = true;
  int reboots = 0;
  std::mt19937 random{1};
};

namespace {

using Disk = FaultyDisk::State;

constexpr std::size_t kSector = 512;
Disk* the_disk = nullptr;

void Persist(const Disk::Write& write, std::string& contents) {
  if (write.bytes.empty()) return contents.resize(write.offset);
  contents.resize(std::max(contents.size(), write.offset + write.bytes.size()));
  contents.replace(write.offset, write.bytes.size(), write.bytes);
}

int WriteFile(sqlite3_file* opened, const void* data, int size, sqlite3_int64 offset) {
  const std::lock_guard lock(the_disk->mutex);
  if (!the_disk->Powered()) return SQLITE_IOERR_WRITE;
  const Disk::Handle& handle = the_disk->handles.at(opened);
  Disk::File& file = the_disk->files[handle.path];
  const std::int64_t growth = std::max<std::int64_t>(0, offset + size - file.size);
  if (growth > the_disk->free_bytes) return SQLITE_FULL;
  the_disk->free_bytes -= growth;
  file.size += growth;
  for (std::string_view rest(static_cast<const char*>(data), size); !rest.empty();) {
    const std::size_t start = offset + size - rest.size();
    const std::string_view sector = rest.substr(0, kSector - start % kSector);
    file.unsynced.push_back({start, std::string(sector)});
    rest.remove_prefix(sector.size());
  }
  return handle.real->xWrite(opened, data, size, offset);
}

int TruncateFile(sqlite3_file* opened, sqlite3_int64 size) {
  const std::lock_guard lock(the_disk->mutex);
  if (!the_disk->Powered()) return SQLITE_IOERR_TRUNCATE;
  const Disk::Handle& handle = the_disk->handles.at(opened);
  Disk::File& file = the_disk->files[handle.path];
  file.size = size;
  file.unsynced.push_back({static_cast<std::size_t>(size), ""});
  return handle.real->xTruncate(opened, size);
}

int SyncFile(sqlite3_file* opened, int /*flags*/) {
  const std::lock_guard lock(the_disk->mutex);
  if (!the_disk->Powered()) return SQLITE_IOERR_FSYNC;
  if (!the_disk->syncs) return SQLITE_OK;
  Disk::File& file = the_disk->files[the_disk->handles.at(opened).path];
  for (const Disk::Write& write : file.unsynced) Persist(write, file.durable);
  file.unsynced.clear();
  return SQLITE_OK;
}

int OpenFile(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* opened, int flags, int* flags_used) {
  const int code = the_disk->real->xOpen(the_disk->real, path, opened, flags, flags_used);
  if (code != SQLITE_OK || path == nullptr) return code;  // temporary files do not outlive a process anyway
  const std::lock_guard lock(the_disk->mutex);
  Disk::Handle& handle = the_disk->handles[opened] = {path, opened->pMethods, *opened->pMethods};
  handle.methods.xWrite = WriteFile;
  handle.methods.xTruncate = TruncateFile;
  handle.methods.xSync = SyncFile;
  opened->pMethods = &handle.methods;
  return SQLITE_OK;
}

int DeleteFile(sqlite3_vfs* /*vfs*/, const char* path, int sync_folder) {
  const std::lock_guard lock(the_disk->mutex);
  if (!the_disk->Powered()) return SQLITE_IOERR_DELETE;
  the_disk->files.erase(path);
  return the_disk->real->xDelete(the_disk->real, path, sync_folder);
}

}  // namespace

FaultyDisk::FaultyDisk() : state_(std::make_unique<State>()) {
  the_disk = state_.get();
  state_->vfs.zName = "faulty";
  state_->vfs.xOpen = OpenFile;
  state_->vfs.xDelete = DeleteFile;
  sqlite3_vfs_register(&state_->vfs, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_unregister(&state_->vfs);
  sqlite3_vfs_register(state_->real, 1);
}

void FaultyDisk::CutPowerAfter(int operations) {
  const std::lock_guard lock(state_->mutex);
  state_->operations_left = operations;
}

void FaultyDisk::Reboot() {
  const double survival = std::array{0.0, 0.5, 0.95, 1.0}[state_->reboots++ % 4];
  for (auto& [path, file] : state_->files) {
    for (const State::Write& write : file.unsynced) {
      if (std::bernoulli_distribution(survival)(state_->random)) Persist(write, file.durable);
    }
    file.unsynced.clear();
    file.size = std::ssize(file.durable);
    std::ofstream(path, std::ios::binary) << file.durable;
    std::filesystem::remove(path + "-shm");
  }
  CutPowerAfter(std::numeric_limits<int>::max());
}

void FaultyDisk::LeaveFree(std::int64_t bytes) {
  const std::lock_guard lock(state_->mutex);
  state_->free_bytes = bytes;
}

void FaultyDisk::IgnoreSyncs() { state_->syncs = false; }

}  // namespace sonde::test
