// The text of one cell: names, numbers, and words that stand in for a number.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/v1/session.pb.h"

namespace sonde::sheets {

// The columns that sonde writes beside parameters and responses.
inline constexpr char kSessionColumn[] = "session_id";
inline constexpr char kTrialColumn[] = "trial_id";
inline constexpr char kStateColumn[] = "trial_state";
inline constexpr char kExcludedColumn[] = "trial_excluded";
inline constexpr char kReasonColumn[] = "failure_reason";
inline constexpr char kMetadataPrefix[] = "metadata.";
inline constexpr char kStddevSuffix[] = "_stddev";
inline constexpr std::array<const char*, 4> kStddevSuffixes = {kStddevSuffix, "_stdev", "_std", "_sd"};

// Whether a parameter or a response has exactly this name.
bool HasName(const v1::SessionSpec& spec, const std::string& name);
// The heading of one of the columns above, which makes way for a name in the spec.
std::string OwnHeading(const v1::SessionSpec& spec, std::string column);

// "yield", or each value of a vector output: "head[0.5]", "head[1]".
std::vector<std::string> ValueNames(const v1::Response& response);

// Without leading and trailing white space, no-break spaces included.
std::string_view Trim(std::string_view text);

// What is left of a label once letter case, spaces and Unicode's equivalent forms are set aside.
std::string FoldLabel(std::string_view text);

// The same for a heading, in which underscores and hyphens are spaces too.
std::string FoldName(std::string_view text);

// Whether a spreadsheet would run this text, once any leading apostrophes and spaces are gone.
bool LooksLikeFormula(std::string_view text);

// The finite number that `text` spells if `mark` is the decimal mark. Thousands may be grouped.
std::optional<double> ParseNumber(std::string_view text, char mark);

// Whether it spells one with either mark.
bool IsNumber(std::string_view text);

enum class Word { kOther, kMissing, kFailed, kInfeasible };

// What a word in place of a measurement says, such as "n/a", "lost" or "failed".
Word ParseWord(std::string_view text);

}  // namespace sonde::sheets
