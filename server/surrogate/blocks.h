// Splits results into the blocks that are modelled together.
#pragma once

#include <vector>

#include "surrogate/posterior.h"

namespace sonde {

// Fills in each block's outputs and rows. Up to `separate` outputs get a block each; with more, those that were
// measured on the same runs share one. A wild value is left out, and so shows up as a suspect.
// An output with no value is in no block.
std::vector<Block> SplitIntoBlocks(const Data& data, Index separate);

// Sets the block's offset and scale from `data`, which has only its outputs and no gaps.
void Standardise(const Data& data, Block& block);
Data Standardised(Data data, const Block& block);

}  // namespace sonde
