// A one-parameter family of monotone curves, from linear to logarithmic in either direction.
#pragma once

#include <algorithm>
#include <cmath>

namespace sonde {

// Maps [0, 1] onto itself by log(1 + (eᵃ − 1)u) / a, so that its slope at 0 is eᵃ times its slope at 1. Negating `a`
// mirrors it, so no result depends on a quantity's sign or origin. Once its value is `margin` outside [0, 1] it goes
// on straight.
class Bend {
 public:
  Bend(double a, double margin)
      : a_(std::abs(a) < 1e-5 ? std::copysign(1e-5, a) : a),
        rise_(std::expm1(a_)),
        margin_(margin),
        least_(std::expm1(-a_ * margin) / rise_),
        most_(std::expm1(a_ * (1 + margin)) / rise_) {}

  struct Value {
    double value;
    double slope;
    double value_by_a;
    double log_slope_by_a;
  };

  Value operator()(double u) const {
    const double inside = std::clamp(u, least_, most_);
    const double value = std::log1p(rise_ * inside) / a_;
    const double slope = rise_ / (a_ * (1 + rise_ * inside));
    const double pull = (1 + rise_) * inside / (1 + rise_ * inside);
    const double log_slope_by_a = (1 + rise_) / rise_ - 1 / a_ - pull;
    const double beyond = slope * (u - inside);
    return {value + beyond, slope, (pull - value) / a_ + beyond * log_slope_by_a, log_slope_by_a};
  }

  struct Inverse {
    double value;
    double slope;
  };

  Inverse Invert(double z) const {
    const double inside = std::clamp(z, -margin_, 1 + margin_);
    const double grown = std::expm1(a_ * inside);
    const double slope = a_ * (1 + grown) / rise_;
    return {grown / rise_ + slope * (z - inside), slope};
  }

 private:
  double a_;
  double rise_;
  double margin_;
  double least_;
  double most_;
};

}  // namespace sonde
