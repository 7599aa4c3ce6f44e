#include "surrogate/blocks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "surrogate/wild.h"

namespace sonde {

std::vector<Block> SplitIntoBlocks(const Data& data, Index separate) {
  std::vector<Block> blocks;
  std::map<std::pair<Indices, bool>, std::size_t> by_rows;
  for (Index k = 0; k < data.y.cols(); ++k) {
    Indices rows = TameRows(data.x, data.y.col(k));
    if (rows.empty()) continue;
    std::size_t place = blocks.size();
    if (data.y.cols() > separate) {
      const bool error_bars = data.stddev.size() > 0 && !data.stddev.col(k).array().isNaN().all();
      place = by_rows.try_emplace({rows, error_bars}, place).first->second;
    }
    if (place == blocks.size()) blocks.emplace_back().rows = std::move(rows);
    blocks[place].outputs.push_back(k);
  }
  std::ranges::stable_sort(blocks, std::greater(), [](const Block& block) { return block.outputs.size(); });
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
