#include "surrogate/member.h"

namespace sonde {

Data Select(const Data& data, const Indices& rows, const Indices& outputs) {
  const auto pick = [&](const Matrix& matrix) {
    Matrix picked(std::ssize(rows), std::ssize(outputs));
    for (Index k = 0; k < picked.cols(); ++k) {
      for (Index i = 0; i < picked.rows(); ++i) picked(i, k) = matrix(rows[i], outputs[k]);
    }
    return picked;
  };
  return {Rows(data.x, rows), pick(data.y), data.stddev.size() > 0 ? pick(data.stddev) : Matrix()};
}

Data Slice(const Data& data, Index first, Index count) {
  return {data.x.middleRows(first, count), data.y.middleRows(first, count),
          data.stddev.size() > 0 ? Matrix(data.stddev.middleRows(first, count)) : Matrix()};
}

}  // namespace sonde
