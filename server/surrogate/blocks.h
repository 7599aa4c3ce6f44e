// Splits results into the blocks that are modelled together.
#pragma once

#include <vector>

#include "surrogate/posterior.h"

namespace sonde {

// Fills in each block's outputs and rows, and returns the largest first. Up to `separate` outputs get a block each;
// with more, those that were measured on the same runs share one. Wild values are left out, and an output with no
// value is in no block.
std::vector<Block> SplitIntoBlocks(const Data& data, Index separate);

// Sets the block's offset and scale from `data`, which has only its outputs and no gaps.
void Standardise(const Data& data, Block& block);
Data Standardised(Data data, const Block& block);

}  // namespace sonde
