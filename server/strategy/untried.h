// The settings that may still be suggested.
#pragma once

#include <memory>

#include "analysis/campaign.h"
#include "space/setting_set.h"

namespace sonde {

// The runnable settings of a space that are not measured, pending or infeasible. Cheap to copy.
class Untried {
 public:
  // `taken` are further settings to leave out.
  Untried(const Campaign& campaign, const Matrix& taken);

  // The same within a part of the campaign's space.
  Untried Within(Space part) const;

  const Space& space() const { return space_; }
  bool pooled() const { return space_.pool().rows() > 0; }

  // The untried rows of `settings`, in order, and without their repeats.
  Matrix Keep(const Matrix& settings) const { return tried_->Others(settings); }
  // `count` distinct settings at random, or all that are left.
  Matrix Draw(Index count, Rng& rng) const;

 private:
  Matrix DrawFrom(const Matrix& list, Index count, Rng& rng) const;

  Space space_;
  std::shared_ptr<const SettingSet> tried_;
};

// The first `count` rows, or all if there are fewer.
Matrix Head(const Matrix& matrix, Index count);

}  // namespace sonde
