#include "base/work.h"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <vector>

#include "numeric/minimize.h"

namespace sonde {
namespace {

TEST(Work, NestedLoopsRunEveryItemOnce) {
  ThreadPool pool(4);
  const Work work(&pool, nullptr);
  std::vector<int> runs(30 * 101);
  work.ForEach(30, [&](Index outer) {
    work.ForBlocks(101, 7, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) ++runs[outer * 101 + i];
    });
  });
  EXPECT_EQ(runs, std::vector<int>(30 * 101, 1));
}

TEST(Work, StopsWhenAsked) {
  ThreadPool pool(3);
  std::atomic<int> done = 0;
  const Work work(&pool, [&] { return done >= 10; });
  EXPECT_THROW(work.ForEach(100000, [&](Index) { ++done; }), Stopped);
  EXPECT_LE(done, 13);
}

double Rosenbrock(const Vector& x, Vector& gradient) {
  const double valley = x[1] - x[0] * x[0];
  gradient = Eigen::Vector2d(-400 * x[0] * valley - 2 * (1 - x[0]), 200 * valley);
  return 100 * valley * valley + (1 - x[0]) * (1 - x[0]);
}

TEST(Minimize, FindsTheMinimumWithinBounds) {
  const Vector start = Eigen::Vector2d(-1.2, 1);
  const Vector lower = Eigen::Vector2d(-2, -2);
  EXPECT_TRUE(Minimize(Rosenbrock, start, lower, -lower, 200, 1e-14).x.isApprox(Eigen::Vector2d(1, 1), 1e-4));
  const Vector upper = Eigen::Vector2d(0.5, 2);
  EXPECT_TRUE(Minimize(Rosenbrock, start, lower, upper, 200, 1e-14).x.isApprox(Eigen::Vector2d(0.5, 0.25), 1e-4));
}

TEST(Minimize, KeepsToItsBudgetAndPassesOnExceptions) {
  const Vector bound = Vector::Constant(2, 2);
  int calls = 0;
  const auto counted = [&](const Vector& x, Vector& gradient) {
    if (++calls == 8) throw Stopped();
    return Rosenbrock(x, gradient);
  };
  Minimize(counted, -bound, -bound, bound, 5, 0);
  EXPECT_EQ(calls, 5);
  EXPECT_THROW(Minimize(counted, -bound, -bound, bound, 50, 0), Stopped);
}

}  // namespace
}  // namespace sonde
