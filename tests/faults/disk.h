// A disk that fills up and loses power, as SQLite's default VFS while the object lives.
#pragma once

#include <cstdint>
#include <memory>

namespace sonde::test {

// Only one may exist at a time, and it must outlive every connection.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  // After so many more writes and syncs, all of them fail.
  void CutPowerAfter(int operations);
  // Leaves each file as it was at its last sync, plus a random choice of the sectors written since. Close all
  // connections first.
  void Reboot();
  // From now on the files can together grow by so many bytes.
  void LeaveFree(std::int64_t bytes);
  // Reports syncs as done without doing them, as a broken disk would.
  void IgnoreSyncs();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace sonde::test
