#include "space/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

// The probability that an optional ingredient is absent. On a log scale it is also the encoded distance from 0 to min.
constexpr double kZeroShare = 0.25;
// A result that is further outside its bounds than this many ranges is encoded as if it were only so far.
constexpr double kFarthest = 1e6;

double AboveZero(double share) { return kZeroShare + (1 - kZeroShare) * share; }
double WithoutZero(double probability) { return (probability - kZeroShare) / (1 - kZeroShare); }

}  // namespace

Axis Axis::FixedAt(double value) const {
  Axis fixed = *this;
  fixed.fixed_ = value;
  return fixed;
}

double Axis::count() const {
  if (fixed_) return 1;
  return levels_->size() == 0 ? kInfinity : levels_->size() + (or_zero_ ? 1 : 0);
}

Vector Axis::Values() const {
  Vector values(static_cast<Index>(count()));
  for (Index k = 0; k < values.size(); ++k) values[k] = k == 0 ? lowest() : After(values[k - 1]);
  return values;
}

double Axis::OnLevel(double value) const {
  value = std::clamp(value, min_, max_);
  if (levels_->size() == 0) return value;
  return (*levels_)[std::min(static_cast<Index>(std::rint(levels_->Position(value))), levels_->size() - 1)];
}

double Axis::Nearest(double value) const {
  if (fixed_) return *fixed_;
  return or_zero_ && value < min_ / 2 ? 0 : OnLevel(value);
}

double Axis::AtLeast(double value) const {
  if (value <= lowest()) return lowest();
  if (fixed_) return kInfinity;
  if (value <= min_) return min_;
  if (levels_->size() == 0) return value <= max_ ? value : kInfinity;
  const double k = std::ceil(levels_->Position(value) - levels_->slack());
  return k < levels_->size() ? (*levels_)[static_cast<Index>(k)] : kInfinity;
}

double Axis::AtMost(double value) const {
  if (value >= highest()) return highest();
  if (fixed_) return -kInfinity;
  if (or_zero_ && value < min_ / 2) return value >= 0 ? 0 : -kInfinity;  // however long a step is
  if (levels_->size() > 0) {
    const double k = std::floor(levels_->Position(value) + levels_->slack());
    if (k >= 0) return (*levels_)[std::min(static_cast<Index>(k), levels_->size() - 1)];
  } else if (value >= min_) {
    return value;
  }
  return or_zero_ ? 0 : -kInfinity;
}

double Axis::After(double level) const {
  if (level >= highest()) return kInfinity;
  if (level < min_) return min_;
  return levels_->size() == 0 ? level : (*levels_)[std::llround(levels_->Position(level)) + 1];
}

bool Axis::Interprets(double value) const {
  return std::isfinite(value) && (!log_ || value > 0 || (or_zero_ && value == 0));
}

bool Axis::Allows(double value) const {
  if (!(value >= lowest() && value <= highest())) return false;
  return !has_gaps() || AtLeast(value) == AtMost(value);
}

std::string Axis::Objection(double value) const {
  if (Allows(value)) return "";
  if (fixed_) return fmt::format("{} is not the fixed value {}", value, *fixed_);
  if (!(value >= min_ && value <= max_)) {
    return fmt::format("{} is outside the bounds {} to {}{}", value, min_, max_, or_zero_ ? ", and is not 0" : "");
  }
  return fmt::format("{} is between the {} {} and {}", value, step() > 0 ? "steps" : "listed values", AtMost(value),
                     AtLeast(value));
}

double Axis::Encode(double value) const {
  if (categorical_) return value;
  double encoded = ((log_ ? std::log(value) : value) - origin_) / width_;
  if (or_zero_) encoded = !log_ ? value / max_ : value < min_ ? kZeroShare * value / min_ : AboveZero(encoded);
  return std::clamp(encoded, -kFarthest, kFarthest);
}

double Axis::Decode(double encoded) const {
  if (categorical_) return encoded;
  if (or_zero_) {
    if (!log_) return encoded * max_;
    if (encoded < kZeroShare) return std::max(0.0, min_ * encoded / kZeroShare);
    encoded = WithoutZero(encoded);
  }
  if (encoded == 0) return min_;
  if (encoded == 1 && max_ > min_) return max_;
  return log_ ? std::exp(origin_ + width_ * encoded) : origin_ + width_ * encoded;
}

double Axis::Span(double value) const { return log_ ? std::max(value, min_) * width_ : or_zero_ ? max_ : width_; }

double Axis::Share(double value) const {
  if (distribution_) return (distribution_->Cdf(value) - cdf_at_min_) / (cdf_at_max_ - cdf_at_min_);
  if (even()) return levels_->Position(value) / std::max<Index>(levels_->size() - 1, 1);
  return ((log_ ? std::log(value) : value) - origin_) / width_;
}

double Axis::AtShare(double share, Tails tails) const {
  if (distribution_ && tails == Tails::kKept && levels_->size() == 0) return distribution_->Quantile(share);
  if (share <= 0) return min_;
  if (share >= 1) return max_;
  if (even()) return (*levels_)[std::min(static_cast<Index>(share * levels_->size()), levels_->size() - 1)];
  if (distribution_) return OnLevel(distribution_->Quantile(std::lerp(cdf_at_min_, cdf_at_max_, share)));
  return OnLevel(log_ ? std::exp(origin_ + width_ * share) : origin_ + width_ * share);
}

double Axis::Quantile(double value) const {
  if (categorical_) return value;
  const double quantile = !or_zero_ ? Share(value) : value < min_ ? kZeroShare * value / min_ : AboveZero(Share(value));
  return std::clamp(quantile, -kFarthest, kFarthest);
}

double Axis::At(double probability, Tails tails) const {
  if (fixed_) return *fixed_;
  if (!or_zero_) return AtShare(probability, tails);
  return probability < kZeroShare ? 0 : AtShare(WithoutZero(probability), tails);
}

void Axis::Encode(Eigen::Ref<Vector> values) const {
  if (categorical_) return;
  if (log_ || or_zero_) {
    for (double& value : values) value = Encode(value);
  } else {
    values = ((values.array() - origin_) / width_).max(-kFarthest).min(kFarthest);
  }
}

void Axis::Quantile(Eigen::Ref<Vector> values) const {
  if (plain()) return Encode(values);
  for (double& value : values) value = Quantile(value);
}

void Axis::At(Eigen::Ref<Vector> probabilities, Tails tails) const {
  if (plain()) {
    // This form is exact at both ends.
    probabilities = ((1 - probabilities.array()) * min_ + probabilities.array() * max_).max(min_).min(max_);
  } else {
    for (double& probability : probabilities) probability = At(probability, tails);
  }
}

std::pair<double, double> Axis::Cell(double value) const {
  if (or_zero_ && value == 0) return {0, kZeroShare};
  std::pair<double, double> cell;
  if (levels_->size() == 1) {
    cell = {0, 1};
  } else if (even()) {
    const double k = std::rint(levels_->Position(value));
    cell = {k / levels_->size(), (k + 1) / levels_->size()};
  } else if (step() > 0) {
    cell = {Share(std::max(min_, value - step() / 2)), Share(std::min(max_, value + step() / 2))};
  } else {
    cell.first = cell.second = Share(value);
  }
  return or_zero_ ? std::pair(AboveZero(cell.first), AboveZero(cell.second)) : cell;
}

double Axis::Between(double low, double high, double probability) const {
  if (low == high || probability <= 0) return low;
  if (probability >= 1) return high;
  const double value =
      plain() ? low + (high - low) * probability : At(std::lerp(Cell(low).first, Cell(high).second, probability));
  return std::clamp(value, low, high);
}

double Axis::Odds(double value, double other) const {
  if (!log_ && !distribution_ && !or_zero_) return 1;
  const bool continuous = levels_->size() == 0;
  if (continuous && or_zero_ && (value == 0 || other == 0)) return 1;  // a mass and a density do not compare
  if (continuous && !distribution_) return log_ ? other / value : 1;
  const auto weight = [&](double x) {
    if (!continuous) {
      const auto [from, to] = Cell(x);
      return to - from;
    }
    const double reach = 1e-4 * (log_ ? x : width_);
    return Share(x + reach) / reach - Share(x - reach) / reach;
  };
  const double before = weight(other);
  return before > 0 ? weight(value) / before : 1;
}

std::pair<Vector, Vector> Axis::Rule() const {
  constexpr double kMostLevels = 4096;
  if (count() <= kMostLevels) {
    const Vector values = Values();
    Vector weights(values.size());
    for (Index k = 0; k < values.size(); ++k) {
      const auto [from, to] = Cell(values[k]);
      weights[k] = values.size() == 1 ? 1 : to - from;
    }
    return {values, weights};
  }
  // The trapezoid rule in a normal score converges exponentially, whether or not the support is bounded.
  const Vector scores = Vector::LinSpaced(321, -10, 10);
  Vector weights = (-scores.array().square() / 2).exp();
  weights /= weights.sum();
  Vector values = scores.unaryExpr([&](double score) {
    return distribution_ && step() == 0 ? distribution_->AtScore(score)
                                        : AtShare(ProbabilityOfScore(score), Tails::kCut);
  });
  if (or_zero_) {
    // The first node's own weight is below rounding.
    weights *= 1 - kZeroShare;
    values[0] = 0;
    weights[0] = kZeroShare;
  }
  return {values, weights};
}

}  // namespace sonde
