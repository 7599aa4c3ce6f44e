// The sessions that are in memory.
#pragma once

#include <list>

#include "session/journal.h"

namespace sonde {

// Past its budget, it drops the idle sessions that were used longest ago, but never the one used last: a session
// larger than the budget would be loaded again for every call. Thread-safe.
class JournalCache {
 public:
  JournalCache(Store& store, Journal::Clock clock, std::size_t budget)
      : store_(store), clock_(std::move(clock)), budget_(budget) {}

  // The one journal of this id, whether or not the session exists. It stays in memory while the result lives.
  std::shared_ptr<Journal> Open(const std::string& id);

  Sessions::Usage usage() const;
  std::int64_t Now() const { return clock_(); }

 private:
  struct Slot {
    Slot(const std::string& id, Store& store, const Journal::Clock& clock) : journal(id, store, clock) {}

    Journal journal;
    int users = 0;
    std::size_t bytes = 0;  // as last counted
  };
  using Slots = std::list<Slot>;

  void Release(Slots::iterator slot);

  Store& store_;
  const Journal::Clock clock_;
  const std::size_t budget_;
  mutable std::mutex mutex_;
  Slots slots_;  // the last used at the end
  absl::flat_hash_map<std::string, Slots::iterator> by_id_;
  std::size_t bytes_ = 0;
};

}  // namespace sonde
