// The loops behind pairwise.h, on plain pointers, so that no Eigen code is compiled for a wider instruction set.
#pragma once

#include <cstddef>

#include "numeric/pairwise.h"

namespace sonde::loops {

// A column-major matrix.
struct Columns {
  const double* data;
  std::ptrdiff_t rows;
  std::ptrdiff_t cols;
  std::ptrdiff_t stride;
};

// With no `weights`, adds the covariances to `out`, which has a row for each of `a` and a column for each of `b`.
// With them, writes half the gradient to `out`, which is shaped like `a`, and adds to the two sums.
struct Job {
  Columns a;
  Columns b;
  const double* weights;
  double* out;
  double value = 0;
  double log_shape = 0;
};

void Run(const Radial& kernel, Job& job);
void Run(const Anova& kernel, Job& job);
void Fill(double value, double* out, std::ptrdiff_t count);
void AddSquares(const Columns& a, const double* weights, double* out);

}  // namespace sonde::loops
