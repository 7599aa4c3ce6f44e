#include "analysis/map_error.h"

#include <algorithm>
#include <cmath>

namespace sonde {

MapError EstimateMapError(const Record& record, double model_variance, double noise_variance) {
  const Index count = record.measured.size();
  const Index recent = std::min(count, std::max<Index>(10, count / 4));
  const Vector predicted = record.foreseen.array().isNaN().select(record.left_out, record.foreseen);
  const double seen = (record.measured - predicted).tail(recent).squaredNorm() / recent;
  return {std::sqrt(model_variance), 1.5 * std::sqrt(std::max(model_variance, seen - noise_variance))};
}

Index ResultsNeededToStop(Index parameters) { return 20 + 2 * parameters; }

}  // namespace sonde
