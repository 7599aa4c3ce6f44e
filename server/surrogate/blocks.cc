#include "surrogate/blocks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "surrogate/race.h"

namespace sonde {
namespace {

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The rows of an output that have a usable value. A few values are wild if a wide gap parts them from all others, by
// distance from the median. Among few results, only a gap that no narrow peak could explain will do, and the ensemble
// weighs the rest. It must be wider still where the others span many decades themselves, as they do around a peak.
Indices UsableRows(const Eigen::Ref<const Vector>& y) {
  Indices rows;
  std::vector<double> sample;
  const Index stride = 1 + y.size() / 256;
  for (Index i = 0; i < y.size(); ++i) {
    if (std::isnan(y[i])) continue;
    if (std::ssize(rows) % stride == 0) sample.push_back(y[i]);
    rows.push_back(i);
  }
  if (sample.size() < 4) return rows;
  const double centre = Median(sample);
  for (double& value : sample) value = std::abs(value - centre);
  const double typical = Median(sample);
  const auto distance = [&](Index row) { return std::abs(y[row] - centre); };
  const bool many = std::ssize(rows) > kMostRowsWithSlips;
  const double gap = many ? 15 : 1e4;
  if (std::ranges::none_of(rows, [&](Index row) { return distance(row) > gap * typical; })) return rows;

  std::vector<double> farthest(rows.size());
  std::ranges::transform(rows, farthest.begin(), distance);
  const Index most = std::max<Index>(1, std::ssize(rows) / (many ? 500 : 10));
  std::partial_sort(farthest.begin(), farthest.begin() + most + 1, farthest.end(), std::greater());
  for (Index k = most; k > 0; --k) {
    const double tame = farthest[k];
    if (tame > 0 && farthest[k - 1] > tame * std::clamp(std::pow(tame / typical, 2), gap, 1e15)) {
      std::erase_if(rows, [&](Index row) { return distance(row) > tame; });
      break;
    }
  }
  return rows;
}

}  // namespace

std::vector<Block> SplitIntoBlocks(const Data& data, Index separate) {
  std::vector<Block> blocks;
  std::map<std::pair<Indices, bool>, std::size_t> by_rows;
  for (Index k = 0; k < data.y.cols(); ++k) {
    Indices rows = UsableRows(data.y.col(k));
    if (rows.empty()) continue;
    std::size_t place = blocks.size();
    if (data.y.cols() > separate) {
      const bool error_bars = data.stddev.size() > 0 && !data.stddev.col(k).array().isNaN().all();
      place = by_rows.try_emplace({rows, error_bars}, place).first->second;
    }
    if (place == blocks.size()) blocks.emplace_back().rows = std::move(rows);
    blocks[place].outputs.push_back(k);
  }
  return blocks;
}

void Standardise(const Data& data, Block& block) {
  block.offset.resize(data.y.cols());
  block.scale.resize(data.y.cols());
  for (Index k = 0; k < data.y.cols(); ++k) {
    const auto y = data.y.col(k).array();
    const double first = y[0];
    const bool flat = (y == first).all();
    block.offset[k] = flat ? first : (y / y.size()).sum();
    // Without any spread, the value's own size is the only hint of how much it might vary.
    const double spread = flat ? std::abs(first) : Vector(y - block.offset[k]).stableNorm() / std::sqrt(y.size());
    block.scale[k] = std::clamp(spread > 0 ? spread : 1, 1e-150, 1e150);
  }
}

Data Standardised(Data data, const Block& block) {
  for (Index k = 0; k < data.y.cols(); ++k) {
    data.y.col(k) = ((data.y.col(k).array() - block.offset[k]) / block.scale[k]).max(-1e30).min(1e30);
    if (data.stddev.size() > 0) data.stddev.col(k) /= block.scale[k];
  }
  return data;
}

}  // namespace sonde
