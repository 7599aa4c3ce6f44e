#include "strategy/untried.h"

#include <algorithm>

namespace sonde {
namespace {

constexpr int kDrawRounds = 6;
// The largest grid that is listed because draws keep missing, as they do under a sharply peaked distribution.
constexpr Index kLastResortGrid = 200'000;

}  // namespace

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
