#include "numeric/random.h"

#include <gtest/gtest.h>

#include <set>

namespace sonde {
namespace {

std::size_t CellsHit(const Matrix& points, int across, int down) {
  std::set<std::pair<int, int>> cells;
  for (Index i = 0; i < points.rows(); ++i) cells.emplace(points(i, 0) * across, points(i, 1) * down);
  return cells.size();
}

TEST(Sobol, ScramblingKeepsTheNet) {
  for (const int seed : {0, 1, 2}) {
    for (const int across : {1, 2, 8, 64}) EXPECT_EQ(CellsHit(Sobol(64, 2, seed), across, 64 / across), 64);
  }
  EXPECT_NE(Sobol(4, 2, 0), Sobol(4, 2, 1));
}

TEST(Sobol, SkippingContinuesTheSequence) {
  for (const int skip : {1, 2, 7}) EXPECT_EQ(Sobol(5, 3, 9, skip), Sobol(skip + 5, 3, 9).bottomRows(5));
}

TEST(LatinHypercube, HasOnePointInEachStratum) {
  Rng rng(1);
  const Matrix points = LatinHypercube(37, 2, rng);
  EXPECT_EQ(CellsHit(points, 37, 1), 37);
  EXPECT_EQ(CellsHit(points, 1, 37), 37);
}

TEST(Rng, StreamsDependOnSeedStepAndPurpose) {
  EXPECT_EQ(Rng(1, 2, "a").Bits(), Rng(1, 2, "a").Bits());
  const std::set<std::uint64_t> first = {Rng(1, 2, "a").Bits(), Rng(2, 1, "a").Bits(), Rng(1, 2, "b").Bits()};
  EXPECT_EQ(first.size(), 3);
}

}  // namespace
}  // namespace sonde
