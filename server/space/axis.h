// One parameter: the values that it can take, how likely they are, and how models see them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/errors.h"
#include "numeric/matrix.h"
#include "space/distribution.h"
#include "space/levels.h"

namespace sonde {

// Whether draws may pass the bounds that stand in for a distribution's unbounded tails.
enum class Tails { kCut, kKept };

// A label is its index. Immutable, thread-safe and cheap to copy.
class Axis {
 public:
  // Empty if it added violations. `field` is the parameter's path.
  static std::optional<Axis> Create(const v1::Parameter& parameter, const std::string& field, Violations& violations);

  // This axis with `value` as its only allowed value, and the same encoding and quantiles.
  Axis FixedAt(double value) const;

  // The least and greatest allowed values.
  double lowest() const { return fixed_.value_or(or_zero_ ? 0 : min_); }
  double highest() const { return fixed_.value_or(max_); }
  bool or_zero() const { return or_zero_; }
  bool fixed() const { return fixed_.has_value(); }
  // The number of allowed values, or kInfinity.
  double count() const;
  // All of them, ascending. They must be few.
  Vector Values() const;
  // The distance between levels, or 0 if it is not constant.
  double step() const { return fixed_ ? 0 : levels_->step(); }
  // Whether some numbers between lowest() and highest() are not allowed.
  bool has_gaps() const { return !fixed_ && (or_zero_ || levels_->size() > 1); }

  // The closest allowed value: to either side, not below, not above, and strictly above. Infinite if there is none.
  // A value that misses a level only by rounding counts as that level.
  double Nearest(double value) const;
  double AtLeast(double value) const;
  double AtMost(double value) const;
  double After(double level) const;

  // Whether `value` has an encoding.
  bool Interprets(double value) const;
  // Whether it is allowed, and if not, why.
  bool Allows(double value) const;
  std::string Objection(double value) const;

  double Encode(double value) const;
  double Decode(double encoded) const;
  // The change in value that would change the encoding by 1, at the rate that holds near `value`.
  double Span(double value) const;
  double Quantile(double value) const;
  // The allowed value at a cumulative probability. It undoes Quantile.
  double At(double probability, Tails tails = Tails::kCut) const;
  // The same for whole columns.
  void Encode(Eigen::Ref<Vector> values) const;
  void Quantile(Eigen::Ref<Vector> values) const;
  void At(Eigen::Ref<Vector> probabilities, Tails tails) const;

  // As At, for the distribution cut to the allowed values `low` and `high`.
  double Between(double low, double high, double probability) const;
  // How much likelier one allowed value is than another.
  double Odds(double value, double other) const;
  // Values and weights for averaging smooth functions over the distribution.
  std::pair<Vector, Vector> Rule() const;

 private:
  Axis() = default;
  bool ReadContinuous(const v1::Parameter& parameter, const std::string& field, Violations& violations);
  bool ReadInteger(const v1::Parameter& parameter, const std::string& field, Violations& violations);
  bool ReadDiscrete(const v1::Parameter& parameter, const std::string& field, Violations& violations);
  bool ReadCategorical(const v1::Parameter& parameter, const std::string& field, Violations& violations);
  bool CheckScale(const std::string& field, Violations& violations) const;
  void SetLevels(Levels levels);
  void SetEncoding();

  // Whether all levels are equally likely, and whether it is a bare range on a linear scale.
  bool even() const { return levels_->size() > 0 && !distribution_ && (!log_ || levels_->step() == 0); }
  bool plain() const { return levels_->size() == 0 && !distribution_ && !log_ && !or_zero_ && !fixed_; }
  // These leave out the zero of `or_zero`.
  double Share(double value) const;
  double AtShare(double share, Tails tails) const;
  double OnLevel(double value) const;
  // The cumulative probabilities between which At gives the allowed `value`.
  std::pair<double, double> Cell(double value) const;

  double min_ = 0;
  double max_ = 0;
  bool log_ = false;
  bool or_zero_ = false;
  bool categorical_ = false;
  std::optional<double> fixed_;
  std::shared_ptr<const Levels> levels_ = std::make_shared<const Levels>();
  std::shared_ptr<const InputDistribution> distribution_;
  double cdf_at_min_ = 0;
  double cdf_at_max_ = 1;
  // The range from min_ to max_, in logarithms on a log scale. The width is above 0.
  double origin_ = 0;
  double width_ = 1;
};

}  // namespace sonde
