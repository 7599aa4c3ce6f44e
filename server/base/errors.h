// Errors that name the field, the value and the rule, and carry a stable reason for programs.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace sonde {

// An error whose `reason`, in UPPER_SNAKE_CASE, reaches clients in google.rpc.ErrorInfo. Reasons are public API.
absl::Status Error(absl::StatusCode code, const std::string& reason, const std::string& message);

// The reason given to Error(), or empty.
std::string ReasonOf(const absl::Status& status);

struct Violation {
  std::string field;    // a path in the request, such as "results[3].values.yield"
  std::string problem;  // the value and the rule that it breaks
};

// The bad fields behind a status that Violations made.
std::vector<Violation> ViolationsOf(const absl::Status& status);

// Collects every bad item of a request, so that one refusal lists them all.
class Violations {
 public:
  void Add(std::string field, std::string problem);
  bool empty() const { return count_ == 0; }
  std::size_t count() const { return count_; }

  // OK if nothing was added, else INVALID_ARGUMENT. A status travels in a gRPC trailer, so a very long list is cut
  // short, with the number left out.
  absl::Status ToStatus(const std::string& reason) const;

 private:
  std::vector<Violation> kept_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

// Users' text for a message: quoted, with control characters escaped, and shortened if long.
std::string Quote(const std::string& text);

}  // namespace sonde

#define SONDE_RETURN_IF_ERROR(expression)                                                  \
  do {                                                                                     \
    if (absl::Status sonde_status = (expression); !sonde_status.ok()) return sonde_status; \
  } while (false)

#define SONDE_JOIN_INNER(a, b) a##b
#define SONDE_JOIN(a, b) SONDE_JOIN_INNER(a, b)

// SONDE_ASSIGN_OR_RETURN(const Space space, Space::Create(spec));
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define SONDE_ASSIGN_OR_RETURN(target, ...)                                                 \
  auto SONDE_JOIN(outcome_, __LINE__) = (__VA_ARGS__);                                      \
  if (!SONDE_JOIN(outcome_, __LINE__).ok()) return SONDE_JOIN(outcome_, __LINE__).status(); \
  target = *std::move(SONDE_JOIN(outcome_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
