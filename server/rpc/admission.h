// Decides which calls run now, which wait, and which are told to come back.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "absl/status/status.h"

namespace sonde {

// Each lane is counted apart, so that no number of fits or reads can keep a result out.
enum class Lane { kWrite, kRead, kModel };

struct AdmissionOptions {
  int calls = 256;                         // in each lane, running or waiting
  int turns = 8;                           // model calls that compute at once
  std::size_t request_bytes = 4ULL << 30;  // for all large requests together, once decoded
};

// Thread-safe.
class Admission {
 public:
  // What one call holds, all of which returns when it is destroyed.
  class Ticket {
   public:
    explicit Ticket(Admission& admission) : admission_(admission) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    // Takes a place in a lane. It fails at once if the lane is full or the server is stopping.
    absl::Status Enter(Lane lane);

    // Raises the memory held to `bytes`. It fails at once if there is no room.
    absl::Status Reserve(std::size_t bytes);

    // Waits for a turn to compute, first come first served, except that calls with one `owner` hold at most two turns
    // and half a lane. So a heavy session delays only itself.
    absl::Status AwaitTurn(const std::string& owner, const std::function<bool()>& stop);

   private:
    friend class Admission;
    Admission& admission_;
    int* lane_ = nullptr;
    std::size_t bytes_ = 0;
    std::string owner_;
    bool queued_ = false;
    bool has_turn_ = false;
    std::condition_variable granted_;
  };

  explicit Admission(const AdmissionOptions& options) : options_(options) {}

  // Refuses new calls from now on, and waits up to `patience` for the others. True if they all ended.
  bool Drain(std::chrono::milliseconds patience);

  struct Load {
    std::size_t calls = 0;
    std::size_t waiting = 0;
    std::size_t request_bytes = 0;
  };
  Load load() const;

 private:
  struct Share {
    int calls = 0;
    int turns = 0;
  };

  void GrantTurns();
  int Calls() const { return lanes_[0] + lanes_[1] + lanes_[2]; }

  const AdmissionOptions options_;
  mutable std::mutex mutex_;
  std::condition_variable idle_;
  std::array<int, 3> lanes_ = {};
  std::size_t bytes_ = 0;
  int turns_ = 0;
  std::map<std::string, Share> shares_;
  std::list<Ticket*> waiting_;
  bool draining_ = false;
};

// UNAVAILABLE, for a call that should be sent again to another replica or after the restart.
absl::Status ShuttingDown();

// RESOURCE_EXHAUSTED, for a call that should be sent again shortly.
absl::Status Overloaded(const std::string& what);

}  // namespace sonde
