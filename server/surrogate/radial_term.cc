#include "surrogate/radial_term.h"

#include <cmath>

namespace sonde {
namespace {

using Extra = RadialOptions::Extra;

// Two different labels are this far apart, squared, before scaling by their length.
constexpr double kLabelDistance = 0.5;

// Features: the amplitude, each input over its length, and the extra coordinate if there is one.
class ScaledDistance final : public KernelTerm {
 public:
  ScaledDistance(const RadialOptions& options, const Inputs& inputs, Priors& priors)
      : options_(options), inputs_(inputs) {
    for (Index j = 0; j < std::ssize(inputs); ++j) {
      if (options.only_input.value_or(j) != j) continue;
      used_.push_back(j);
      if (inputs[j] == 0) numbers_.push_back(j);
    }
    if (options.log_variance.spread > 0) variance_ = priors.Add({0, options.log_variance.spread});
    if (options.log_length.spread > 0) lengths_ = priors.Add({0, options.log_length.spread}, std::ssize(used_));
    if (options.profile == Radial::Profile::kRationalQuadratic) shape_ = priors.Add({0, 1.5});
    const Index count = std::ssize(numbers_);
    if (options.extra == Extra::kOblique) {
      slopes_ = priors.Add({0, 1}, count);
      height_ = priors.Add({0.5, 1});
    } else if (options.extra == Extra::kFront) {
      slopes_ = priors.Add({0, 0.7}, count);
      curves_ = priors.Add({0, 0.4}, count);
      offset_ = priors.Add({0, 0.4});
      sharpness_ = priors.Add({2.7, 1.2});
      height_ = priors.Add({-0.7, 1});
    } else if (options.extra == Extra::kWindow) {
      centres_ = priors.Add({0.5, 0.4, -0.2, 1.2}, count);
      width_ = priors.Add({-2, 0.7});
      widths_ = priors.Add({0, 0.5}, count);
    }
  }

  Index width() const override { return 1 + std::ssize(used_) + (height_ >= 0 ? 1 : 0); }

  void Embed(const Vector& theta, const Matrix& x, Eigen::Ref<Matrix> features) const override {
    const double log_variance = theta[options_.log_variance.common] + (variance_ >= 0 ? theta[variance_] : 0);
    features.col(0).setConstant(std::exp(log_variance / 2));
    for (Index k = 0; k < std::ssize(used_); ++k) {
      features.col(1 + k) = x.col(used_[k]) * (inputs_[used_[k]] > 0 ? 1 : InverseLength(theta, k));
    }
    if (options_.extra == Extra::kWindow) {
      const Vector r2 = Offsets(theta, x).rowwise().squaredNorm();
      features.col(0).array() *= (-0.5 * r2.array().min(200)).exp();
    } else if (options_.extra == Extra::kOblique) {
      features.rightCols<1>() = std::exp(theta[height_]) * Level(theta, x);
    } else if (options_.extra == Extra::kFront) {
      features.rightCols<1>() =
          std::exp(theta[height_]) * (std::exp(theta[sharpness_]) * Level(theta, x)).array().tanh();
    }
  }

  void Add(const Vector& theta, const Features& a, const Features& b, Matrix& out) const override {
    AddCovariance(Describe(theta), a, b, out);
  }

  Vector Diagonal(const Vector&, const Features& features) const override { return features.col(0).cwiseAbs2(); }

  void Differentiate(const Vector& theta, const Matrix& x, const Features& features, const Matrix& weights,
                     Vector& by_theta, Matrix& by_x) const override {
    const PairwiseGradient by = sonde::Differentiate(Describe(theta), features, weights);
    by_theta[options_.log_variance.common] += by.value;
    if (variance_ >= 0) by_theta[variance_] += by.value;
    if (shape_ >= 0) by_theta[shape_] += by.log_shape;
    for (Index k = 0; k < std::ssize(used_); ++k) {
      const auto column = by.features.col(1 + k);
      const bool label = inputs_[used_[k]] > 0;
      const double by_length = label ? -2 * column.sum() : -column.dot(features.col(1 + k));
      by_theta[options_.log_length.common] += by_length;
      if (lengths_ >= 0) by_theta[lengths_ + k] += by_length;
      if (!label) by_x.col(used_[k]) += InverseLength(theta, k) * column;
    }
    if (options_.extra == Extra::kWindow) {
      DifferentiateWindow(theta, x, by.features.col(0).cwiseProduct(features.col(0)), by_theta, by_x);
    } else if (height_ >= 0) {
      DifferentiateCoordinate(theta, x, features.rightCols<1>(), by.features.rightCols<1>(), by_theta, by_x);
    }
  }

  bool Start(const Hints& hints, Vector& theta) const override {
    if (offset_ >= 0) theta[offset_] = 0;
    for (Index k = 0; k < std::ssize(numbers_); ++k) {
      const Index j = numbers_[k];
      if (centres_ >= 0) theta[centres_ + k] = hints.peak[j];
      if (slopes_ >= 0) theta[slopes_ + k] = hints.direction[j];
      if (offset_ >= 0) theta[offset_] -= hints.direction[j] * (hints.edge[j] - 0.5);
    }
    return options_.extra != Extra::kNone;
  }

 private:
  double InverseLength(const Vector& theta, Index k) const {
    return std::exp(-theta[options_.log_length.common] - (lengths_ >= 0 ? theta[lengths_ + k] : 0));
  }

  double InverseWidth(const Vector& theta, Index k) const { return std::exp(-theta[width_] - theta[widths_ + k]); }

  Radial Describe(const Vector& theta) const {
    Radial radial{options_.profile, shape_ >= 0 ? std::exp(theta[shape_]) : 1, std::vector<double>(width() - 1)};
    for (Index k = 0; k < std::ssize(used_); ++k) {
      if (inputs_[used_[k]] > 0) radial.label_distances[k] = kLabelDistance * std::pow(InverseLength(theta, k), 2);
    }
    return radial;
  }

  // From the window's centre, in its widths.
  Matrix Offsets(const Vector& theta, const Matrix& x) const {
    Matrix offsets(x.rows(), std::ssize(numbers_));
    for (Index k = 0; k < offsets.cols(); ++k) {
      offsets.col(k) = (x.col(numbers_[k]).array() - theta[centres_ + k]) * InverseWidth(theta, k);
    }
    return offsets;
  }

  // The linear or quadratic function whose level sets the extra coordinate follows.
  Vector Level(const Vector& theta, const Matrix& x) const {
    Vector level = Vector::Constant(x.rows(), offset_ >= 0 ? theta[offset_] : 0);
    for (Index k = 0; k < std::ssize(numbers_); ++k) {
      const auto t = x.col(numbers_[k]).array() - 0.5;
      level.array() += t * (theta[slopes_ + k] + t * (curves_ >= 0 ? theta[curves_ + k] : 0));
    }
    return level;
  }

  void DifferentiateWindow(const Vector& theta, const Matrix& x, const Vector& by_log_amplitude, Vector& by_theta,
                           Matrix& by_x) const {
    const Matrix offsets = Offsets(theta, x);
    for (Index k = 0; k < offsets.cols(); ++k) {
      const Vector pull = by_log_amplitude.cwiseProduct(offsets.col(k));
      const double by_width = pull.dot(offsets.col(k));
      by_theta[width_] += by_width;
      by_theta[widths_ + k] += by_width;
      by_theta[centres_ + k] += pull.sum() * InverseWidth(theta, k);
      by_x.col(numbers_[k]) -= pull * InverseWidth(theta, k);
    }
  }

  void DifferentiateCoordinate(const Vector& theta, const Matrix& x, const Vector& coordinate,
                               const Vector& by_coordinate, Vector& by_theta, Matrix& by_x) const {
    const double height = std::exp(theta[height_]);
    by_theta[height_] += by_coordinate.dot(coordinate);
    Vector by_level = height * by_coordinate;
    if (options_.extra == Extra::kFront) {
      by_level.array() *= std::exp(theta[sharpness_]) * (1 - (coordinate.array() / height).square());
      by_theta[sharpness_] += by_level.dot(Level(theta, x));
      by_theta[offset_] += by_level.sum();
    }
    for (Index k = 0; k < std::ssize(numbers_); ++k) {
      const Vector t = x.col(numbers_[k]).array() - 0.5;
      by_theta[slopes_ + k] += by_level.dot(t);
      by_x.col(numbers_[k]) += theta[slopes_ + k] * by_level;
      if (curves_ < 0) continue;
      by_theta[curves_ + k] += by_level.dot(t.cwiseAbs2());
      by_x.col(numbers_[k]) += 2 * theta[curves_ + k] * by_level.cwiseProduct(t);
    }
  }

  RadialOptions options_;
  Inputs inputs_;
  Indices used_;     // inputs
  Indices numbers_;  // those of them that are not labels

  // Positions in theta, or -1. Scales are logarithms.
  Index variance_ = -1, lengths_ = -1, shape_ = -1;
  Index slopes_ = -1, curves_ = -1, offset_ = -1, sharpness_ = -1, height_ = -1;
  Index centres_ = -1, width_ = -1, widths_ = -1;
};

}  // namespace

std::unique_ptr<const KernelTerm> RadialTerm(const RadialOptions& options, const Inputs& inputs, Priors& priors) {
  return std::make_unique<ScaledDistance>(options, inputs, priors);
}

}  // namespace sonde
