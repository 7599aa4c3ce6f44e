#include "base/work.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unsupported/Eigen/CXX11/ThreadPool>

namespace sonde {
namespace {

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Outlives ForEach, since a worker may get to it only after every item is done.
struct Loop {
  std::atomic<std::ptrdiff_t> next = 0;
  std::atomic<std::ptrdiff_t> done = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;
};

}  // namespace

struct ThreadPool::Workers : Eigen::ThreadPool {
  explicit Workers(int count) : Eigen::ThreadPool(count, /*allow_spinning=*/false) {}
};

ThreadPool::ThreadPool(int threads)
    : threads_(threads > 0 ? threads : AvailableCores()),
      workers_(std::make_unique<Workers>(std::max(1, threads_ - 1))) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::Schedule(std::function<void()> task) { workers_->Schedule(std::move(task)); }

void Work::ForEach(std::ptrdiff_t count, absl::FunctionRef<void(std::ptrdiff_t)> task) const {
  const auto loop = std::make_shared<Loop>();
  const auto drain = [this, loop, count, task] {
    for (std::ptrdiff_t i = loop->next++; i < count; i = loop->next++) {
      try {
        if (!loop->failed) {
          Check();
          task(i);
        }
      } catch (...) {
        if (!loop->failed.exchange(true)) loop->error = std::current_exception();
      }
      if (++loop->done == count) loop->done.notify_all();
    }
  };
  const std::ptrdiff_t helpers = pool_ == nullptr ? 0 : std::min<std::ptrdiff_t>(pool_->threads(), count) - 1;
  for (std::ptrdiff_t i = 0; i < helpers; ++i) pool_->Schedule(drain);
  drain();
  for (std::ptrdiff_t done = loop->done; done < count; done = loop->done) loop->done.wait(done);
  if (loop->error) std::rethrow_exception(loop->error);
}

void Work::ForBlocks(std::ptrdiff_t count, std::ptrdiff_t block,
                     absl::FunctionRef<void(std::ptrdiff_t, std::ptrdiff_t)> task) const {
  ForEach((count + block - 1) / block, [&](std::ptrdiff_t i) { task(i * block, std::min(block, count - i * block)); });
}

}  // namespace sonde
