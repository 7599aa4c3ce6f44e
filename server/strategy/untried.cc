#include "strategy/untried.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace sonde {
namespace {

constexpr int kIgnoredBits = 6;
constexpr int kDrawRounds = 6;
// The largest grid that is listed because draws keep missing, as they do under a sharply peaked distribution.
constexpr Index kLastResortGrid = 200'000;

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

Untried::Untried(const Campaign& campaign, const Matrix& taken) : space_(campaign.space) {
  auto tried = std::make_shared<SettingSet>();
  for (const Matrix* settings :
       {&campaign.settings, &campaign.pending, &campaign.infeasible, &campaign.blank, &taken}) {
    tried->Add(*settings);
  }
  tried_ = std::move(tried);
}

Untried Untried::Within(Space part) const {
  Untried within = *this;
  within.space_ = std::move(part);
  return within;
}

Matrix Untried::Draw(Index count, Rng& rng) const {
  if (pooled()) return DrawFrom(space_.pool(), count, rng);
  Matrix found(0, space_.dimension());
  for (int round = 0; round < kDrawRounds; ++round) {
    found = Keep(Stack(found, space_.Place(rng.Uniform(2 * count + 16, space_.dimension()), rng)));
    if (found.rows() >= count) return Head(found, count);
    if (round > 0) continue;
    // In any larger grid most draws are new.
    if (const auto grid = space_.Enumerate(4 * (tried_->size() + count))) return DrawFrom(*grid, count, rng);
  }
  if (const auto grid = space_.Enumerate(kLastResortGrid)) return DrawFrom(*grid, count, rng);
  return found;
}

// Looks at no more of the list than it must.
Matrix Untried::DrawFrom(const Matrix& list, Index count, Rng& rng) const {
  for (Index looked = count + count / 4 + 16;; looked *= 4) {
    const Matrix found = Keep(Rows(list, rng.Choose(list.rows(), std::min(looked, list.rows()))));
    if (found.rows() >= count || looked >= list.rows()) return Head(found, count);
  }
}

Matrix Head(const Matrix& matrix, Index count) { return matrix.topRows(std::min(count, matrix.rows())); }

}  // namespace sonde
