// Recognises the columns of a table that are shares of a whole.
#pragma once

#include <optional>
#include <vector>

namespace sonde::sheets {

struct Mixture {
  std::vector<int> members;  // indices of columns
  double total = 0;
  double deviation = 0;  // the furthest that a row's sum is from the total
};

// Columns that are never negative and add to the same total in every row. A total of 1 or 100 may be missed by 1%,
// as rounded shares do. An empty column is passed over, and the others have equal lengths.
std::optional<Mixture> FindMixture(const std::vector<std::vector<double>>& columns);

}  // namespace sonde::sheets
