#include "space/distribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/interpolators/pchip.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <memory>
#include <mutex>
#include <numbers>

#include "sonde/v1/space.pb.h"
#include "space/checks.h"
#include "space/levels.h"

namespace sonde {
namespace {

namespace math = boost::math;
using Family = InputDistribution::Family;

// Doubles throughout, for speed, and a best effort in place of an exception.
constexpr auto kIgnore = math::policies::ignore_error;
constexpr math::policies::policy<math::policies::promote_double<false>, math::policies::overflow_error<kIgnore>,
                                 math::policies::evaluation_error<kIgnore>, math::policies::domain_error<kIgnore>>
    kPolicy;

constexpr double kFarthestScore = 10;
constexpr double kTail = 0.001;
constexpr double kLeastMass = 1e-9;
constexpr double kLeastShape = 0.01;
constexpr double kGreatestShape = 1e6;

double ScoreOfProbability(double probability) {
  const double score = -std::numbers::sqrt2 * math::erfc_inv(2 * std::clamp(probability, 0.0, 1.0), kPolicy);
  return std::clamp(score, -kFarthestScore, kFarthestScore);
}

double FiniteLog(double value) { return std::log(std::max(value, std::numeric_limits<double>::min())); }

// A quick stand-in for a smooth, slow function of the score: a monotone cubic through exact values, which are worked
// out on first use.
std::function<double(double)> Tabulate(std::function<double(double)> exact) {
  using Curve = math::interpolators::pchip<std::vector<double>>;
  struct Table {
    std::once_flag once;
    std::unique_ptr<Curve> curve;
  };
  return [exact = std::move(exact), table = std::make_shared<Table>()](double score) {
    std::call_once(table->once, [&] {
      constexpr int kIntervals = 320;
      std::vector<double> scores;
      std::vector<double> values;
      for (int i = 0; i <= kIntervals; ++i) {
        scores.push_back(kFarthestScore * (2 * i - kIntervals) / kIntervals);
        values.push_back(exact(scores.back()));
      }
      table->curve = std::make_unique<Curve>(std::move(scores), std::move(values));
    });
    return (*table->curve)(std::clamp(score, -kFarthestScore, kFarthestScore));
  };
}

Family NormalFamily(double mean, double stddev) {
  return {[=](double x) { return ProbabilityOfScore((x - mean) / stddev); },
          [=](double z) { return mean + stddev * z; }};
}

Family LognormalFamily(double mean, double stddev) {
  const double sigma = std::sqrt(std::log1p(std::pow(stddev / mean, 2)));
  const double mu = std::log(mean) - sigma * sigma / 2;
  return {[=](double x) { return ProbabilityOfScore((std::log(x) - mu) / sigma); },
          [=](double z) { return std::exp(mu + sigma * z); }, 0};
}

Family WeibullFamily(double shape, double scale, double shift) {
  return {[=](double x) { return -std::expm1(-std::pow((x - shift) / scale, shape)); },
          [=](double z) {
            const double hazard = z < 0 ? -std::log1p(-ProbabilityOfScore(z)) : -std::log(ProbabilityOfScore(-z));
            return shift + scale * std::pow(hazard, 1 / shape);
          },
          shift};
}

Family GammaFamily(double shape, double scale, double shift) {
  const auto logarithm = Tabulate([=](double z) {
    const double tail = ProbabilityOfScore(-std::abs(z));
    return FiniteLog(z < 0 ? math::gamma_p_inv(shape, tail, kPolicy) : math::gamma_q_inv(shape, tail, kPolicy));
  });
  return {[=](double x) { return math::gamma_p(shape, (x - shift) / scale, kPolicy); },
          [=](double z) { return shift + scale * std::exp(logarithm(z)); }, shift};
}

Family BetaFamily(double alpha, double beta, double min, double max) {
  // Boost's inverse gives up in far tails, so bisect in log odds. The upper tail is the mirrored lower one.
  const auto lower_log_odds = [](double a, double b, double z) {
    const double tail = ProbabilityOfScore(z);
    double low = -700;
    double high = 700;
    while (high - low > 1e-10) {
      const double t = (low + high) / 2;
      const double share = 1 / (1 + std::exp(std::abs(t)));
      ((t < 0 ? math::ibeta(a, b, share, kPolicy) : math::ibetac(b, a, share, kPolicy)) < tail ? low : high) = t;
    }
    return low;
  };
  const auto log_odds =
      Tabulate([=](double z) { return z < 0 ? lower_log_odds(alpha, beta, z) : -lower_log_odds(beta, alpha, -z); });
  return {[=](double x) { return math::ibeta(alpha, beta, (x - min) / (max - min), kPolicy); },
          [=](double z) { return min + (max - min) / (1 + std::exp(-log_odds(z))); }, min, max};
}

// Straight lines between the ordered samples.
Family SampledFamily(std::vector<double> values) {
  std::ranges::sort(values);
  const auto sorted = std::make_shared<const Levels>(std::move(values));
  const Index last = sorted->size() - 1;
  return {[=](double x) { return sorted->Position(x) / last; },
          [=](double z) {
            const double position = ProbabilityOfScore(z) * last;
            const Index k = std::min(static_cast<Index>(position), last - 1);
            return std::lerp((*sorted)[k], (*sorted)[k + 1], position - k);
          },
          (*sorted)[0], (*sorted)[last]};
}

// Reads a family's numbers, and gives 1 in place of one that is at fault.
struct FamilyFields {
  std::string prefix;
  Violations& violations;

  double Number(const char* name, double value, bool present = true) const {
    return CheckPresent(prefix + name, present, violations) && CheckNumber(prefix + name, value, violations) ? value
                                                                                                             : 1;
  }
  double Positive(const char* name, double value, bool present = true) const {
    return CheckPositive(prefix + name, Number(name, value, present), violations) ? value : 1;
  }
  double Shape(const char* name, double value, bool present) const {
    if (Number(name, value, present) != value || (value >= kLeastShape && value <= kGreatestShape)) return value;
    violations.Add(prefix + name, fmt::format("{} must be from {} to {}", value, kLeastShape, kGreatestShape));
    return 1;
  }
};

Family ReadSamples(const v1::Distribution::Samples& samples, const FamilyFields& fields) {
  const auto& values = samples.values();
  const auto bad = std::ranges::find_if_not(values, [](double value) { return std::abs(value) <= kLargest; });
  if (bad != values.end()) {
    CheckNumber(fmt::format("{}values[{}]", fields.prefix, bad - values.begin()), *bad, fields.violations);
  } else if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end()) {
    fields.violations.Add(fields.prefix + "values", "needs at least two different values");
  } else {
    return SampledFamily({values.begin(), values.end()});
  }
  return {};
}

Family ReadFamily(const v1::Parameter& parameter, const std::string& field, Violations& violations) {
  const v1::Distribution& given = parameter.distribution();
  const auto fields = [&](const char* name) { return FamilyFields{fmt::format("{}.{}.", field, name), violations}; };
  const auto shaped = [](auto make, const v1::Distribution::Shaped& d, const FamilyFields& f) {
    const double shape = f.Shape("shape", d.shape(), d.has_shape());
    const double scale = d.has_scale() ? f.Positive("scale", d.scale()) : 1;
    return make(shape, scale, f.Number("shift", d.shift()));
  };
  switch (given.family_case()) {
    case v1::Distribution::kNormal: {
      const double mean = fields("normal").Number("mean", given.normal().mean(), given.normal().has_mean());
      return NormalFamily(mean,
                          fields("normal").Positive("stddev", given.normal().stddev(), given.normal().has_stddev()));
    }
    case v1::Distribution::kLognormal: {
      const v1::Distribution::Moments& d = given.lognormal();
      const double mean = fields("lognormal").Positive("mean", d.mean(), d.has_mean());
      return LognormalFamily(mean, fields("lognormal").Positive("stddev", d.stddev(), d.has_stddev()));
    }
    case v1::Distribution::kGamma:
      return shaped(GammaFamily, given.gamma(), fields("gamma"));
    case v1::Distribution::kWeibull:
      return shaped(WeibullFamily, given.weibull(), fields("weibull"));
    case v1::Distribution::kExponential: {
      const v1::Distribution::Exponential& d = given.exponential();
      const double scale = fields("exponential").Positive("scale", d.scale(), d.has_scale());
      return WeibullFamily(1, scale, fields("exponential").Number("shift", d.shift()));
    }
    case v1::Distribution::kBeta: {
      const v1::Parameter::Continuous& range = parameter.continuous();
      if (!range.has_min() || !range.has_max()) violations.Add(field + ".beta", "needs the parameter's min and max");
      const double alpha = fields("beta").Shape("alpha", given.beta().alpha(), given.beta().has_alpha());
      const double beta = fields("beta").Shape("beta", given.beta().beta(), given.beta().has_beta());
      return BetaFamily(alpha, beta, range.min(), range.max());
    }
    case v1::Distribution::kSamples:
      return ReadSamples(given.samples(), fields("samples"));
    default:
      violations.Add(field, "needs one of uniform, normal, lognormal, gamma, weibull, exponential, beta and samples");
      return {};
  }
}

}  // namespace

double ProbabilityOfScore(double score) { return std::erfc(-score / std::numbers::sqrt2) / 2; }

std::optional<InputDistribution> InputDistribution::Create(const v1::Parameter& parameter, const std::string& field,
                                                           Violations& violations) {
  const std::size_t before = violations.count();
  InputDistribution made;
  Family& family = made.family_ = ReadFamily(parameter, field, violations);
  if (violations.count() > before) return std::nullopt;

  const v1::Parameter::Continuous& range = parameter.continuous();
  const double lowest = range.has_min() ? std::max(range.min(), family.lowest) : family.lowest;
  const double highest = range.has_max() ? std::min(range.max(), family.highest) : family.highest;
  const double below = made.Cdf(lowest);
  made.mass_ = made.Cdf(highest) - below;
  made.below_ = below;
  family.lowest = lowest;
  family.highest = highest;
  if (!(made.mass_ >= kLeastMass)) {
    violations.Add(field, fmt::format("has almost no probability between the bounds {} and {}",
                                      range.has_min() ? range.min() : lowest, range.has_max() ? range.max() : highest));
    return std::nullopt;
  }
  // A log scale cannot start at 0.
  const bool open_below = lowest == -kInfinity || (range.log() && lowest == 0);
  made.min_ = range.has_min() ? range.min() : open_below ? made.Quantile(kTail) : lowest;
  made.max_ = range.has_max() ? range.max() : highest == kInfinity ? made.Quantile(1 - kTail) : highest;
  if (!(made.max_ > made.min_ && std::max(-made.min_, made.Quantile(1)) <= kLargest)) {
    violations.Add(field, fmt::format("spans {} to {}, which is too narrow or too wide", made.min_, made.Quantile(1)));
    return std::nullopt;
  }
  return made;
}

double InputDistribution::Cdf(double value) const {
  if (value <= family_.lowest) return 0;
  if (value >= family_.highest) return 1;
  return std::clamp((family_.cdf(value) - below_) / mass_, 0.0, 1.0);
}

double InputDistribution::Quantile(double probability) const {
  return std::clamp(family_.value(ScoreOfProbability(below_ + mass_ * probability)), family_.lowest, family_.highest);
}

double InputDistribution::AtScore(double score) const {
  return mass_ < 1 ? Quantile(ProbabilityOfScore(score))
                   : std::clamp(family_.value(score), family_.lowest, family_.highest);
}

}  // namespace sonde
