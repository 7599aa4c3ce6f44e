// Rows such as "Mean" and "SD", which sum up other rows and are not experiments.
#pragma once

#include <string_view>
#include <vector>

namespace sonde::sheets {

enum class RowKind { kData, kSummary, kDoubtful };

// Whether a row that opens with this cell might be a summary.
bool IsSummaryWord(std::string_view text);

// What each row is, going by its cell in one column.
std::vector<RowKind> FindSummaries(const std::vector<std::string_view>& cells);

}  // namespace sonde::sheets
