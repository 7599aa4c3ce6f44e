// Work that starts ahead of need, on a thread of its own.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "base/work.h"

namespace sonde {

// Destroying it stops the work. It only saves time: whoever needs the result can always compute it instead.
template <typename Result>
class Background {
 public:
  // Runs make_task()(work), or returns null if there is already one such thread for each core.
  template <typename MakeTask>
  static std::shared_ptr<Background> TryStart(MakeTask make_task) {
    if (running_ >= std::max(1U, std::thread::hardware_concurrency())) return nullptr;
    std::packaged_task<Result(const Work&)> task(make_task());
    auto background = std::make_shared<Background>();
    background->result_ = task.get_future();
    background->thread_ = std::jthread([task = std::move(task)](const std::stop_token& stop) mutable {
      ++running_;
      task(Work(nullptr, [&] { return stop.stop_requested(); }));
      --running_;
    });
    return background;
  }

  // Nothing if it failed, as for lack of memory.
  std::optional<Result> Await(const Work& work) const {
    while (result_.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) work.Check();
    try {
      return result_.get();
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

 private:
  static inline std::atomic<unsigned> running_ = 0;
  std::shared_future<Result> result_;
  std::jthread thread_;
};

}  // namespace sonde
