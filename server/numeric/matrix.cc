#include "numeric/matrix.h"

namespace sonde {

Matrix Rows(const Matrix& matrix, const Indices& rows) {
  Matrix picked(std::ssize(rows), matrix.cols());
  for (Index j = 0; j < picked.cols(); ++j) {
    for (Index i = 0; i < picked.rows(); ++i) picked(i, j) = matrix(rows[i], j);
  }
  return picked;
}

Matrix Stack(const Matrix& top, const Matrix& bottom) {
  if (top.rows() == 0) return bottom.size() == 0 && bottom.cols() < top.cols() ? top : bottom;
  if (bottom.rows() == 0) return top;
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  both.bottomRows(bottom.rows()) = bottom;
  return both;
}

}  // namespace sonde
