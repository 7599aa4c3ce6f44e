#include "space/setting_set.h"

#include <bit>

#include "numeric/random.h"

namespace sonde {
namespace {

constexpr int kIgnoredBits = 6;

std::vector<std::uint64_t> SettingKeys(const Matrix& settings) {
  std::vector<std::uint64_t> keys(settings.rows(), 0);
  for (Index j = 0; j < settings.cols(); ++j) {
    for (Index i = 0; i < settings.rows(); ++i) {
      const auto bits = std::bit_cast<std::uint64_t>(settings(i, j) + 0.0);  // the sum turns -0 into 0
      keys[i] = Mix(keys[i], (bits + (1U << (kIgnoredBits - 1))) >> kIgnoredBits);
    }
  }
  return keys;
}

}  // namespace

void SettingSet::Add(const Matrix& settings) {
  const std::vector<std::uint64_t> keys = SettingKeys(settings);
  keys_.reserve(keys_.size() + keys.size());
  keys_.insert(keys.begin(), keys.end());
}

Matrix SettingSet::Others(const Matrix& settings) const {
  const std::vector<std::uint64_t> keys = SettingKeys(settings);
  absl::flat_hash_set<std::uint64_t> seen(keys.size());
  Indices kept;
  for (Index i = 0; i < settings.rows(); ++i) {
    if (!keys_.contains(keys[i]) && seen.insert(keys[i]).second) kept.push_back(i);
  }
  return Rows(settings, kept);
}

std::vector<bool> SettingSet::Has(const Matrix& settings) const {
  std::vector<bool> has;
  for (const std::uint64_t key : SettingKeys(settings)) has.push_back(keys_.contains(key));
  return has;
}

}  // namespace sonde
