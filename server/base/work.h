// How numerical code gets threads and learns that it should stop.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"

namespace sonde {

// Thrown by Work when its caller has gone or its deadline has passed. It is the one exception that crosses layers,
// and the session layer catches it.
class Stopped : public std::exception {
 public:
  const char* what() const noexcept override { return "the work was stopped"; }
};

// A fixed set of threads that all requests share. Thread-safe.
class ThreadPool {
 public:
  // `threads` counts the caller of Work::ForEach, which always takes part. 0 means one for each available core.
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();

  int threads() const { return threads_; }
  void Schedule(std::function<void()> task);

 private:
  struct Workers;
  int threads_;
  std::unique_ptr<Workers> workers_;
};

// One request's share of the machine. The default runs serially and never stops.
class Work {
 public:
  Work() = default;
  Work(ThreadPool* pool, std::function<bool()> stop) : pool_(pool), stop_(std::move(stop)) {}

  // Throws Stopped if the result is no longer wanted. Call it at least every few milliseconds.
  void Check() const {
    if (stop_ && stop_()) throw Stopped();
  }

  // Runs task(0) to task(count - 1) in any order and on any thread, and rethrows the first exception. Calls may nest.
  // Split work by its size alone, never by the number of threads, so that results do not depend on that number.
  void ForEach(std::ptrdiff_t count, absl::FunctionRef<void(std::ptrdiff_t)> task) const;

  // The same over [0, count) in pieces: task(start, length).
  void ForBlocks(std::ptrdiff_t count, std::ptrdiff_t block,
                 absl::FunctionRef<void(std::ptrdiff_t, std::ptrdiff_t)> task) const;

  ThreadPool* pool() const { return pool_; }

 private:
  ThreadPool* pool_ = nullptr;
  std::function<bool()> stop_;
};

}  // namespace sonde
