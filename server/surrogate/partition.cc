#include "surrogate/partition.h"

#include <algorithm>
#include <numeric>

namespace sonde {

std::vector<Indices> Partition::Divide(Index cell, const Matrix& x, Index most) {
  Indices rows(x.rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<Indices> cells;
  Divide(cell, x, std::move(rows), most, cells);
  return cells;
}

void Partition::Divide(Index cell, const Matrix& x, Indices rows, Index most, std::vector<Indices>& cells) {
  const Index n = std::ssize(rows);
  if (n <= most) {
    cells.resize(node_of_cell_.size());
    cells[cell] = std::move(rows);
    return;
  }
  const Matrix points = Rows(x, rows);
  Index input = 0;
  (points.rowwise() - points.colwise().mean()).colwise().norm().cwiseProduct(relevance_.transpose()).maxCoeff(&input);

  // Cut so that all leaves come out about equally full, and between unequal values unless that is lopsided.
  const auto value = [&](Index row) { return x(row, input); };
  const Index leaves = (n + most - 1) / most;
  Index cut = n * (leaves / 2) / leaves;
  std::ranges::stable_sort(rows, {}, value);
  const Index below = std::ranges::lower_bound(rows, value(rows[cut]), {}, value) - rows.begin();
  const Index above = std::ranges::upper_bound(rows, value(rows[cut]), {}, value) - rows.begin();
  const Index nearest = cut - below <= above - cut ? below : above;
  if (8 * std::min(nearest, n - nearest) >= n) cut = nearest;

  const Index other = std::ssize(node_of_cell_);
  const Index left = std::ssize(nodes_);
  nodes_[node_of_cell_[cell]] = {0, left, input, std::midpoint(value(rows[cut - 1]), value(rows[cut]))};
  nodes_.push_back({cell});
  nodes_.push_back({other});
  node_of_cell_[cell] = left;
  node_of_cell_.push_back(left + 1);
  Divide(cell, x, Indices(rows.begin(), rows.begin() + cut), most, cells);
  Divide(other, x, Indices(rows.begin() + cut, rows.end()), most, cells);
}

Index Partition::CellOf(const Matrix& x, Index row) const {
  const Node* node = nodes_.data();
  while (node->left >= 0) node = &nodes_[node->left + (x(row, node->input) < node->threshold ? 0 : 1)];
  return node->cell;
}

}  // namespace sonde
