#include "session/cache.h"

namespace sonde {

std::shared_ptr<Journal> JournalCache::Open(const std::string& id) {
  std::unique_lock lock(mutex_);
  auto found = by_id_.find(id);
  if (found == by_id_.end()) found = by_id_.emplace(id, slots_.emplace(slots_.end(), id, store_, clock_)).first;
  const Slots::iterator slot = found->second;
  ++slot->users;
  lock.unlock();
  return {&slot->journal, [this, slot](Journal*) { Release(slot); }};
}

void JournalCache::Release(Slots::iterator slot) {
  const std::size_t bytes = slot->journal.bytes();
  Slots dropped;  // freed after the lock is released
  const std::lock_guard lock(mutex_);
  const auto drop = [&](Slots::iterator idle) {
    bytes_ -= idle->bytes;
    by_id_.erase(idle->journal.id());
    dropped.splice(dropped.end(), slots_, idle);
  };
  bytes_ += bytes - std::exchange(slot->bytes, bytes);
  if (--slot->users == 0 && bytes == 0) return drop(slot);  // no such session

  slots_.splice(slots_.end(), slots_, slot);
  for (auto next = slots_.begin(); bytes_ > budget_ && next != slot;) {
    const auto candidate = next++;
    if (candidate->users == 0) drop(candidate);
  }
}

Sessions::Usage JournalCache::usage() const {
  const std::lock_guard lock(mutex_);
  return {slots_.size(), bytes_};
}

}  // namespace sonde
