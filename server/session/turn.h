// A lock whose waiters are served in order, and give up when their caller has gone.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "base/work.h"

namespace sonde {

class Turns {
 public:
  // The turn lasts as long as the result. Throws Stopped.
  [[nodiscard]] auto Take(const Work& work) {
    std::unique_lock lock(mutex_);
    const auto place = line_.emplace(line_.end());
    lock.unlock();
    auto turn = absl::MakeCleanup([this, place] { Leave(place); });
    while (!Reached(place)) work.Check();
    return turn;
  }

 private:
  using Place = std::list<std::condition_variable>::iterator;

  bool Reached(Place place) {
    std::unique_lock lock(mutex_);
    return place->wait_for(lock, std::chrono::milliseconds(50), [&] { return place == line_.begin(); });
  }

  void Leave(Place place) {
    const std::lock_guard lock(mutex_);
    line_.erase(place);
    if (!line_.empty()) line_.front().notify_one();
  }

  std::mutex mutex_;
  std::list<std::condition_variable> line_;
};

}  // namespace sonde
