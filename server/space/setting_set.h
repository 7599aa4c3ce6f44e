// A set of settings.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "numeric/matrix.h"

namespace sonde {

// Settings, told apart to within a few units in the last place, so that 0.1 + 0.2 is 0.3.
class SettingSet {
 public:
  void Add(const Matrix& settings);
  // For each row, whether it is in the set.
  std::vector<bool> Has(const Matrix& settings) const;
  // The rows that are not in the set, in order, and without their repeats.
  Matrix Others(const Matrix& settings) const;
  Index size() const { return std::ssize(keys_); }

 private:
  absl::flat_hash_set<std::uint64_t> keys_;
};

}  // namespace sonde
