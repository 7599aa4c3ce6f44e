#include "surrogate/trend_term.h"

#include <cmath>

namespace sonde {
namespace {

// Polynomials level off a little outside the bounds, where they would otherwise explode.
constexpr double kReach = 1.2;

// Features: for each number, its polynomials times their standard deviations; for each label, its index.
class Polynomials final : public KernelTerm {
 public:
  Polynomials(const TrendOptions& options, const Inputs& inputs, Priors& priors)
      : degree_(options.degree), inputs_(inputs) {
    const auto maybe = [&](double spread, Index count) { return spread > 0 ? priors.Add({0, spread}, count) : -1; };
    const Index variance = priors.Add(options.log_variance);
    const Index decay = degree_ > 1 ? priors.Add({1.2, 0.8, -0.5, 6}) : -1;
    const Index degrees = maybe(options.degree_spread, degree_);
    if (options.interactions && inputs.size() > 1) interaction_ = priors.Add({-1, 2, -10, 4});
    for (Index j = 0; j < std::ssize(inputs); ++j) {
      if (inputs[j] == 1) continue;  // a single label tells nothing
      const bool label = inputs[j] > 0;
      const Index own_variance = maybe(options.input_spread, 1);
      const Index own_decay = label || degree_ == 1 ? -1 : maybe(options.decay_spread, 1);
      used_.push_back(j);
      for (int p = 0; p < (label ? 1 : degree_); ++p, ++width_) {
        const auto link = [&](Index position, double factor) {
          if (position >= 0) links_.push_back({width_, position, factor});
        };
        link(variance, 1);
        link(own_variance, 1);
        if (label) continue;
        link(decay, -p);
        link(own_decay, -p);
        link(degrees < 0 ? -1 : degrees + p, 1);
        link(maybe(options.own_spread, 1), 1);
      }
    }
  }

  Index width() const override { return width_; }

  void Embed(const Vector& theta, const Matrix& x, Eigen::Ref<Matrix> features) const override {
    const Vector scales = Scales(theta);
    Index column = 0;
    for (const Index j : used_) {
      if (inputs_[j] > 0) {
        features.col(column++) = x.col(j);
        continue;
      }
      const Matrix legendre = Legendre(x.col(j));
      for (int p = 1; p <= degree_; ++p, ++column) {
        features.col(column) = scales[column] * std::sqrt(2 * p + 1) * legendre.col(p);
      }
    }
  }

  void Add(const Vector& theta, const Features& a, const Features& b, Matrix& out) const override {
    AddCovariance(Describe(theta), a, b, out);
  }

  Vector Diagonal(const Vector& theta, const Features& features) const override {
    const Anova anova = Describe(theta);
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(features.rows());
    Index column = 0;
    for (const Anova::Factor& factor : anova.factors) {
      Eigen::ArrayXd k = Eigen::ArrayXd::Constant(features.rows(), factor.weight);
      for (Index c = 0; factor.labels == 0 && c < factor.width; ++c) k += features.col(column + c).array().square();
      sum += k * (1 + anova.interaction * sum);
      column += factor.width;
    }
    return sum;
  }

  void Differentiate(const Vector& theta, const Matrix& x, const Features& features, const Matrix& weights,
                     Vector& by_theta, Matrix& by_x) const override {
    const PairwiseGradient by = sonde::Differentiate(Describe(theta), features, weights);
    const Vector scales = Scales(theta);
    Vector by_log_variance(width_);
    Index column = 0;
    for (const Index j : used_) {
      if (inputs_[j] > 0) {
        by_log_variance[column] = by.features.col(column).sum();
        ++column;
        continue;
      }
      const Matrix slopes = LegendreSlopes(x.col(j));
      for (int p = 1; p <= degree_; ++p, ++column) {
        by_log_variance[column] = by.features.col(column).dot(features.col(column)) / 2;
        by_x.col(j) += scales[column] * std::sqrt(2 * p + 1) * by.features.col(column).cwiseProduct(slopes.col(p));
      }
    }
    for (const Link& link : links_) by_theta[link.position] += link.factor * by_log_variance[link.column];
    // Scaling the interaction is the same as scaling every variance and undoing that on the whole.
    if (interaction_ >= 0) by_theta[interaction_] += by_log_variance.sum() - by.value;
  }

 private:
  // A column's log variance is the sum of `factor * theta[position]` over its links.
  struct Link {
    Index column;
    Index position;
    double factor;
  };

  Vector Scales(const Vector& theta) const {
    Vector log_variances = Vector::Zero(width_);
    for (const Link& link : links_) log_variances[link.column] += link.factor * theta[link.position];
    return (log_variances.array() / 2).exp();
  }

  Anova Describe(const Vector& theta) const {
    const Vector scales = Scales(theta);
    Anova anova{interaction_ >= 0 ? std::exp(theta[interaction_]) : 0, {}};
    Index column = 0;
    for (const Index j : used_) {
      anova.factors.push_back(inputs_[j] > 0 ? Anova::Factor{1, inputs_[j], std::pow(scales[column], 2)}
                                             : Anova::Factor{degree_});
      column += anova.factors.back().width;
    }
    return anova;
  }

  // Degrees 0 and up, on [0, 1].
  Matrix Legendre(const Vector& x) const {
    Matrix values(x.size(), degree_ + 1);
    values.col(0).setOnes();
    values.col(1) = (2 * x.array() - 1).max(-kReach).min(kReach);
    for (int p = 2; p <= degree_; ++p) {
      values.col(p) = (2 - 1.0 / p) * values.col(1).cwiseProduct(values.col(p - 1)) - (1 - 1.0 / p) * values.col(p - 2);
    }
    return values;
  }

  Matrix LegendreSlopes(const Vector& x) const {
    const Matrix values = Legendre(x);
    Matrix slopes(x.size(), degree_ + 1);
    slopes.col(0).setZero();
    slopes.col(1) = 2 * (values.col(1).array().abs() < kReach).cast<double>();
    for (int p = 2; p <= degree_; ++p) {
      slopes.col(p) = slopes.col(p - 2) + (2 * p - 1) * slopes.col(1).cwiseProduct(values.col(p - 1));
    }
    return slopes;
  }

  int degree_;
  Inputs inputs_;
  Indices used_;
  Index width_ = 0;
  Index interaction_ = -1;
  std::vector<Link> links_;
};

}  // namespace

std::unique_ptr<const KernelTerm> TrendTerm(const TrendOptions& options, const Inputs& inputs, Priors& priors) {
  return std::make_unique<Polynomials>(options, inputs, priors);
}

}  // namespace sonde
