#include "rpc/admission.h"

#include <fmt/core.h>

#include "base/errors.h"

namespace sonde {
namespace {

constexpr int kTurnsPerOwner = 2;
constexpr std::size_t kSmallRequestBytes = 1 << 20;  // never refused for the sake of large ones
constexpr std::chrono::milliseconds kStopPoll(50);

}  // namespace

absl::Status ShuttingDown() {
  return Error(absl::StatusCode::kUnavailable, "SHUTTING_DOWN", "the server is stopping; send the call again");
}

absl::Status Overloaded(const std::string& what) {
  return Error(absl::StatusCode::kResourceExhausted, "OVERLOADED", what + "; send the call again shortly");
}

Admission::Ticket::~Ticket() {
  const std::lock_guard lock(admission_.mutex_);
  if (queued_) {
    const auto share = admission_.shares_.find(owner_);
    if (has_turn_) {
      --share->second.turns;
      --admission_.turns_;
    }
    if (--share->second.calls == 0) admission_.shares_.erase(share);
    admission_.waiting_.remove(this);
    admission_.GrantTurns();
  }
  admission_.bytes_ -= bytes_;
  if (lane_ != nullptr) --*lane_;
  if (admission_.Calls() == 0) admission_.idle_.notify_all();
}

absl::Status Admission::Ticket::Enter(Lane lane) {
  const std::lock_guard lock(admission_.mutex_);
  if (admission_.draining_) return ShuttingDown();
  int& calls = admission_.lanes_[static_cast<int>(lane)];
  if (calls >= admission_.options_.calls) {
    return Overloaded(fmt::format("the server has {} calls of this kind in progress (--max_calls)", calls));
  }
  lane_ = &++calls;
  return absl::OkStatus();
}

absl::Status Admission::Ticket::Reserve(std::size_t bytes) {
  if (bytes <= std::max(bytes_, kSmallRequestBytes)) return absl::OkStatus();
  const std::size_t most = admission_.options_.request_bytes;
  if (bytes > most) {
    return Error(absl::StatusCode::kInvalidArgument, "LIMIT_EXCEEDED",
                 fmt::format("the request would take about {} MiB once decoded, and the most is {} MiB "
                             "(--request_memory_mib); send it in parts",
                             bytes >> 20, most >> 20));
  }
  const std::lock_guard lock(admission_.mutex_);
  if (admission_.bytes_ - bytes_ + bytes > most) return Overloaded("other large requests hold the server's memory");
  admission_.bytes_ += bytes - std::exchange(bytes_, bytes);
  return absl::OkStatus();
}

absl::Status Admission::Ticket::AwaitTurn(const std::string& owner, const std::function<bool()>& stop) {
  std::unique_lock lock(admission_.mutex_);
  Share& share = admission_.shares_[owner];
  if (2 * share.calls >= admission_.options_.calls) {
    return Overloaded(fmt::format("this session has {} calls of this kind in progress", share.calls));
  }
  owner_ = owner;
  admission_.waiting_.push_back(this);
  ++share.calls;
  queued_ = true;
  admission_.GrantTurns();
  while (!granted_.wait_for(lock, kStopPoll, [this] { return has_turn_; })) {
    lock.unlock();
    if (stop()) return Error(absl::StatusCode::kCancelled, "CANCELLED", "the call ended while it waited for its turn");
    lock.lock();
  }
  return absl::OkStatus();
}

void Admission::GrantTurns() {
  for (auto next = waiting_.begin(); next != waiting_.end() && turns_ < options_.turns;) {
    Ticket& ticket = **next;
    Share& share = shares_[ticket.owner_];
    if (share.turns >= kTurnsPerOwner) {
      ++next;
      continue;
    }
    ++share.turns;
    ++turns_;
    ticket.has_turn_ = true;
    ticket.granted_.notify_one();
    next = waiting_.erase(next);
  }
}

bool Admission::Drain(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  return idle_.wait_for(lock, patience, [this] { return Calls() == 0; });
}

Admission::Load Admission::load() const {
  const std::lock_guard lock(mutex_);
  return {static_cast<std::size_t>(Calls()), waiting_.size(), bytes_};
}

}  // namespace sonde
