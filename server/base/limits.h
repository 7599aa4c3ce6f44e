// The service's stated limits. A request past one is refused, with reason LIMIT_EXCEEDED, before memory is taken.
#pragma once

#include <cstdint>

namespace sonde::limits {

inline constexpr std::int64_t kParameters = 100;
inline constexpr std::int64_t kLabels = 1'000;       // for each parameter
inline constexpr std::int64_t kConstraints = 1'000;  // for each session
inline constexpr std::int64_t kResponses = 1'000;    // each value of a vector output counts
inline constexpr std::int64_t kNameBytes = 256;      // a name, label or id
inline constexpr std::int64_t kResultsPerRequest = 100'000;
inline constexpr std::int64_t kTrialsPerSession = 1'000'000;  // pending trials can always be reported
inline constexpr std::int64_t kTableRows = 1'000'000;         // a pool, or the points of a posterior
inline constexpr std::int64_t kSuggestionsPerCall = 1'536;
inline constexpr std::int64_t kMessageBytes = 256 << 20;

// Products that no machine could hold otherwise.
inline constexpr std::int64_t kSessionCells = 200'000'000;    // trials × (parameters + responses)
inline constexpr std::int64_t kPredictionCells = 15'000'000;  // points × responses, so that the reply fits a message

}  // namespace sonde::limits
