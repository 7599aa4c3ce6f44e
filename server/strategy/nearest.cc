#include "strategy/nearest.h"

#include <algorithm>

namespace sonde {

Nearest::Nearest(Space space, Matrix points, const Work& work)
    : space_(std::move(space)),
      points_(std::move(points)),
      work_(work),
      squared_distance_(Vector::Constant(points_.rows(), kInfinity)),
      run_(points_.rows(), -1) {}

void Nearest::Add(const Matrix& runs) {
  ForTiles(points_.rows(), runs.rows(), work_, [&](Index first, Index count, Index first_run, Index run_count) {
    const Matrix squared =
        space_.SquaredDistances(points_.middleRows(first, count), runs.middleRows(first_run, run_count));
    for (Index j = 0; j < run_count; ++j) {
      for (Index i = 0; i < count; ++i) {
        if (squared(i, j) >= squared_distance_[first + i]) continue;
        squared_distance_[first + i] = squared(i, j);
        run_[first + i] = runs_ + first_run + j;
      }
    }
  });
  runs_ += runs.rows();
}

void ForTiles(Index rows, Index columns, const Work& work, absl::FunctionRef<void(Index, Index, Index, Index)> tile) {
  constexpr Index kSide = 256;
  if (rows == 0 || columns == 0) return;
  const Index width = std::min(columns, kSide);
  work.ForBlocks(rows, kSide * kSide / width, [&](Index first, Index count) {
    for (Index column = 0; column < columns; column += width) {
      work.Check();
      tile(first, count, column, std::min(width, columns - column));
    }
  });
}

}  // namespace sonde
