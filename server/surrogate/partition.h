// A k-d tree that divides the inputs into neighbourhoods.
#pragma once

#include <vector>

#include "numeric/matrix.h"

namespace sonde {

// Cells are numbered from 0, and there is one to begin with.
class Partition {
 public:
  // `relevance` is how much a unit step along each input matters.
  explicit Partition(Vector relevance) : relevance_(std::move(relevance)), nodes_(1), node_of_cell_{0} {}

  // Divides `cell`, which holds the rows of `x`, until no cell has more than `most` of them. Returns each cell's
  // rows, by cell: the first part keeps the number, the others get new ones, and other cells' lists are empty.
  std::vector<Indices> Divide(Index cell, const Matrix& x, Index most);

  Index CellOf(const Matrix& x, Index row) const;

 private:
  struct Node {
    Index cell = 0;   // if it is a leaf
    Index left = -1;  // else its first child; the second follows it
    Index input = 0;
    double threshold = 0;
  };

  void Divide(Index cell, const Matrix& x, Indices rows, Index most, std::vector<Indices>& cells);

  Vector relevance_;
  std::vector<Node> nodes_;
  Indices node_of_cell_;
};

}  // namespace sonde
