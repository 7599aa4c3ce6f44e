// Parameters whose distribution is given by raw draws.
#pragma once

#include <string>
#include <vector>

#include "base/errors.h"
#include "numeric/matrix.h"
#include "sonde/v1/session.pb.h"
#include "space/axis.h"

namespace sonde {

// The draws of all such parameters, as whole rows that lie within the bounds.
class RawSamples {
 public:
  static absl::StatusOr<RawSamples> Create(const v1::SessionSpec& spec, const std::vector<Axis>& axes);

  // The space's columns that have samples.
  const Indices& columns() const { return columns_; }
  // One column for each of those, in ascending order of the first.
  const Matrix& rows() const { return rows_; }
  // The row at a cumulative probability.
  Index RowAt(double probability) const;

  // Two of the space's columns whose samples are related beyond chance, if there are any.
  std::optional<std::pair<Index, Index>> Dependent() const;

 private:
  Indices columns_;
  Matrix rows_;
};

}  // namespace sonde
