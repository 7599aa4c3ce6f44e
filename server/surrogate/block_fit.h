// Keeps one block's model up to date as results arrive.
#pragma once

#include <memory>

#include "space/space.h"
#include "surrogate/background.h"
#include "surrogate/ensemble.h"

namespace sonde {

// A block's model on the first `rows` of its results.
struct BlockFit {
  Block block;  // only its offset, scale and parts
  v1::Checkpoint::Block checkpoint;
  Ensemble ensemble;
  Index rows = 0;
  std::uint64_t digest = 0;  // of those results
  std::uint64_t origin = 0;  // a digest of the stored checkpoint from which it came
};

// What a block keeps between requests, only to save time.
struct BlockCache {
  std::shared_ptr<const BlockFit> fit;
  std::shared_ptr<Background<BlockFit>> next;  // a tune that has started ahead of time
  std::uint64_t next_key = 0;

  std::size_t bytes() const;
};

struct BlockProblem {
  v1::Surrogate options;
  Space space;
  Data data;  // with no gaps
  v1::Checkpoint::Block stored;
  std::uint64_t seed = 0;
};

// The result depends on `problem` alone, and does not change if its checkpoint is stored.
//
// A tune is due at each 10% of growth, and after a surprise. From 1,000 results it is due at fixed counts, runs in the
// background, and is adopted a fixed number of results later, so that an instrument does not wait for it.
std::shared_ptr<const BlockFit> FitBlock(const BlockProblem& problem, BlockCache& cache, const Work& work);

}  // namespace sonde
