// Distances from points to the runs nearest them.
#pragma once

#include "base/work.h"
#include "numeric/selection.h"
#include "space/space.h"

namespace sonde {

// Tracks each point's nearest run as runs are added. All arguments are quantiles. `work` must outlive it.
class Nearest {
 public:
  Nearest(Space space, Matrix points, const Work& work);

  // Runs are numbered in the order in which they are added.
  void Add(const Matrix& runs);

  const Matrix& points() const { return points_; }
  Index runs() const { return runs_; }
  // Infinite and -1 while there is no run.
  const Vector& squared_distance() const { return squared_distance_; }
  const Indices& run() const { return run_; }

 private:
  Space space_;
  Matrix points_;
  const Work& work_;
  Index runs_ = 0;
  Vector squared_distance_;
  Indices run_;
};

// Calls tile(first row, rows, first column, columns) over a table that may be too large to hold. Tiles that share
// rows run one after another.
void ForTiles(Index rows, Index columns, const Work& work, absl::FunctionRef<void(Index, Index, Index, Index)> tile);

}  // namespace sonde
