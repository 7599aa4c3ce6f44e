#include "sheets/summaries.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "sheets/cells.h"

namespace sonde::sheets {
namespace {

// "Max" is also an operator, and "Std" a standard. A phrase, such as "Overall mean", has a strong word in it.
enum class Hint { kNone, kWeak, kStrong, kPhrase };

Hint HintOf(std::string_view text) {
  static constexpr auto kStrong =
      std::to_array<std::string_view>({"total", "totals", "subtotal", "grandtotal", "sum", "mean", "average", "avg",
                                       "median", "stdev", "stddev", "standarddeviation", "standarderror", "variance"});
  static constexpr auto kWeak = std::to_array<std::string_view>(
      {"min", "max", "minimum", "maximum", "range", "count", "n", "sd", "std", "se", "sem", "cv", "rsd"});
  if (text.empty() || text.size() > 48 || IsNumber(text)) return Hint::kNone;
  std::string word = FoldName(text.substr(0, text.find('(', 1)));  // as in "Mean (n=3)"
  std::erase_if(word, [](char c) { return std::string_view(".:%()").find(c) != std::string_view::npos; });
  if (std::ranges::count(kStrong, word) > 0) return Hint::kStrong;
  if (std::ranges::count(kWeak, word) > 0) return Hint::kWeak;
  for (const absl::string_view part :
       absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar(" _:,"))) {
    if (std::ranges::count(kStrong, absl::AsciiStrToLower(part)) > 0) return Hint::kPhrase;
  }
  return Hint::kNone;
}

}  // namespace

bool IsSummaryWord(std::string_view text) { return HintOf(text) != Hint::kNone; }

std::vector<RowKind> FindSummaries(const std::vector<std::string_view>& cells) {
  std::vector<Hint> hints(cells.size());
  std::ranges::transform(cells, hints.begin(), HintOf);
  absl::flat_hash_map<std::string_view, std::ptrdiff_t> counts;
  bool names_recur = false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    names_recur |= ++counts[cells[i]] > 1 && hints[i] == Hint::kNone && !cells[i].empty() && !IsNumber(cells[i]);
  }
  const std::ptrdiff_t others = std::ranges::count(hints, Hint::kNone);

  std::vector<RowKind> kinds(cells.size(), RowKind::kData);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    // A word that recurs is one more label among recurring ones, but among ids it closes each group of rows.
    const bool stands_out = counts[cells[i]] == 1 || (!names_recur && 2 * counts[cells[i]] <= others);
    if (hints[i] == Hint::kStrong) kinds[i] = stands_out ? RowKind::kSummary : RowKind::kDoubtful;
    if (hints[i] == Hint::kPhrase && stands_out) kinds[i] = RowKind::kDoubtful;
    if (hints[i] != Hint::kWeak || !stands_out) continue;
    if (i > 0 && kinds[i - 1] == RowKind::kSummary) {
      kinds[i] = RowKind::kSummary;
    } else if (i + 1 < cells.size() ? hints[i + 1] != Hint::kNone : cells[i].size() > 2) {  // "N" may follow "M"
      kinds[i] = RowKind::kDoubtful;
    }
  }
  return kinds;
}

}  // namespace sonde::sheets
