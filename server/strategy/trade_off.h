// How two scores become one.
#pragma once

#include <optional>

#include "strategy/score.h"

namespace sonde {

// Maps scores into [0, 1]. Equal values stay equal, a constant becomes 0.5, and NaN comes last.
Vector Scaled(const Vector& values, v1::Composition::Scaling scaling);

// The exploration weight of a step that suggests `count` trials. BHEEM's depends on the scores, and is not given here.
std::optional<double> ExploreWeight(const Step& step, Index count);

// Liu et al. (2017), from the mean squared error of the last predictions and that which leave-one-out had promised.
double AdaptiveWeight(double new_error, double promised_error);

}  // namespace sonde
