// A session's responses as a flat list of numbers, with each value of a vector output as one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/errors.h"
#include "numeric/matrix.h"
#include "sonde/v1/session.pb.h"

namespace sonde {

struct Output {
  std::string name;  // "yield", or "head[0.5]"
  int response = 0;  // its index in the spec
  double observed = kAbsent;
  double observed_variance = kAbsent;  // above 0 wherever there is an observation
  int direction = 0;                   // 1 to maximise, -1 to minimise
  double threshold = kAbsent;
  double min = -kInfinity;  // its limits
  double max = kInfinity;
  double target_error = kAbsent;
};

class Outputs {
 public:
  // Checks the spec's responses. Optimising more than one is refused.
  static absl::StatusOr<Outputs> Create(const v1::SessionSpec& spec);

  Index size() const { return std::ssize(outputs_); }
  const Output& operator[](Index i) const { return outputs_[i]; }
  auto begin() const { return outputs_.begin(); }
  auto end() const { return outputs_.end(); }

  struct Range {
    Index first;
    Index count;
  };
  // The outputs that a response's name, or one value's name, stands for.
  std::optional<Range> Find(const std::string& name) const;
  // The outputs that `names` stand for, once each and in spec order. No names means all.
  absl::StatusOr<Indices> Select(const google::protobuf::RepeatedPtrField<std::string>& names) const;

  std::optional<Index> optimised() const;
  bool has_observations() const;
  bool has_limits() const;
  bool has_threshold() const;

 private:
  std::vector<Output> outputs_;
  absl::flat_hash_map<std::string, Range> ranges_;
};

}  // namespace sonde
