#include "strategy/bheem.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "numeric/linalg.h"
#include "numeric/selection.h"

namespace sonde {
namespace {

// Past this many runs, only those nearest a setting span it.
constexpr Index kSpanningRuns = 256;

Vector Independence(const Step& step, const Matrix& runs, const Matrix& x) {
  const Index output = step.Known()[0];
  Matrix kernel = step.posterior.PriorCovariance(output, runs, runs);
  kernel.diagonal() *= 1 + 1e-10;
  const Matrix spanned = SolveLower(JitteredCholesky(kernel), step.posterior.PriorCovariance(output, runs, x));
  const Vector prior = step.posterior.PriorCovariance(output, x, x).diagonal();
  return 1 - spanned.colwise().squaredNorm().transpose().array() / prior.array();
}

// std::lgamma writes a global.
double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// Lets the standard distributions draw from an Rng.
struct BitSource {
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return rng.Bits(); }
  Rng& rng;
};

// Gibbs sampling, with a Metropolis move for each conditional. The paper's random walk in η can neither cross a wide
// gap between passing weights nor reach into the Beta density's spikes at 0 and 1. Each sweep therefore adds a jump
// that leaves the same distribution invariant.
class Chain {
 public:
  Chain(const v1::TradeOff::Bheem& options, std::vector<Reign> passed, Rng& rng)
      : options_(options), passed_(std::move(passed)), rng_(rng) {
    for (const Reign& reign : passed_) length_ += reign.to - reign.from;
    alpha_ = DrawShape();
    beta_ = DrawShape();
    log_gamma_sum_ = LogGamma(alpha_.value + beta_.value);
    eta_ = At(DrawPassing());
  }

  // Returns whether the random walk's proposal was accepted.
  bool Sweep() {
    MoveShape(alpha_, beta_, eta_.log);
    MoveShape(beta_, alpha_, eta_.log_rest);
    const bool accepted = MoveWeight(eta_.value + options_.tau() * rng_.Normal());
    if (++sweeps_ % 2 == 0) {
      MoveWeight(DrawPassing());
    } else {
      JumpFromPrior();
    }
    return accepted;
  }

  double eta() const { return eta_.value; }

 private:
  struct Shape {
    double value = 0;
    double log_gamma = 0;
  };
  // The logarithms keep what η itself would round to 1.
  struct Weight {
    double value = 0;
    double log = 0;
    double log_rest = 0;
  };

  static Weight At(double eta) { return {eta, std::log(eta), std::log1p(-eta)}; }

  bool Passes(double eta) const {
    return std::ranges::any_of(passed_, [&](const Reign& reign) { return reign.from <= eta && eta <= reign.to; });
  }
  bool Accepts(double log_ratio) { return log_ratio >= 0 || rng_.Uniform() < std::exp(log_ratio); }

  Shape DrawShape() {
    const double value = std::lerp(options_.shape_min(), options_.shape_max(), rng_.Uniform());
    return {value, LogGamma(value)};
  }

  double DrawPassing() {
    double left = length_ * rng_.Uniform();
    for (const Reign& reign : passed_) {
      if (left <= reign.to - reign.from) return std::min(reign.from + left, std::nextafter(1.0, 0.0));
      left -= reign.to - reign.from;
    }
    return std::midpoint(passed_.back().from, passed_.back().to);
  }

  void MoveShape(Shape& shape, const Shape& other, double log_weight) {
    const Shape proposed = DrawShape();
    const double log_gamma_sum = LogGamma(proposed.value + other.value);
    if (!Accepts((proposed.value - shape.value) * log_weight + (log_gamma_sum - proposed.log_gamma) -
                 (log_gamma_sum_ - shape.log_gamma))) {
      return;
    }
    shape = proposed;
    log_gamma_sum_ = log_gamma_sum;
  }

  // For a symmetric proposal: the paper's equation 4.
  bool MoveWeight(double eta) {
    if (eta <= 0 || eta >= 1 || !Passes(eta)) return false;
    const Weight proposed = At(eta);
    if (!Accepts((alpha_.value - 1) * (proposed.log - eta_.log) +
                 (beta_.value - 1) * (proposed.log_rest - eta_.log_rest))) {
      return false;
    }
    eta_ = proposed;
    return true;
  }

  // The shapes jump too, since those that suit one end would hold η there.
  void JumpFromPrior() {
    BitSource bits{rng_};
    const Shape alpha = DrawShape();
    const Shape beta = DrawShape();
    const double a = std::gamma_distribution<double>(alpha.value)(bits);
    const double b = std::gamma_distribution<double>(beta.value)(bits);
    if (a == 0 || b == 0 || !Passes(a / (a + b))) return;
    alpha_ = alpha;
    beta_ = beta;
    log_gamma_sum_ = LogGamma(alpha.value + beta.value);
    eta_ = {a / (a + b), std::log(a / (a + b)), std::log(b / (a + b))};
  }

  const v1::TradeOff::Bheem& options_;
  std::vector<Reign> passed_;
  Rng& rng_;
  double length_ = 0;
  Index sweeps_ = 0;
  Shape alpha_;
  Shape beta_;
  double log_gamma_sum_ = 0;
  Weight eta_;
};

double SampleVariance(const Eigen::Ref<const Vector>& values) {
  return (values.array() - values.mean()).square().sum() / (values.size() - 1);
}

// The variance of the means of consecutive pieces of a chain, and the mean of their variances.
std::pair<double, double> BetweenAndWithin(const Vector& draws, Index pieces) {
  const Index length = draws.size() / pieces;
  Vector means(pieces);
  double within = 0;
  for (Index i = 0; i < pieces; ++i) {
    means[i] = draws.segment(i * length, length).mean();
    within += SampleVariance(draws.segment(i * length, length)) / pieces;
  }
  return {SampleVariance(means), within};
}

v1::WeightPosterior Summarise(Vector draws) {
  constexpr double kTiny = 1e-300;
  const Index count = draws.size();
  const double variance = SampleVariance(draws);
  v1::WeightPosterior summary;
  summary.set_mean(draws.mean());
  summary.set_stddev(std::sqrt(variance));
  const auto batches = static_cast<Index>(std::sqrt(count));
  const double of_batch_means = BetweenAndWithin(draws, batches).first;
  summary.set_effective_samples(std::clamp<double>(batches * variance / (of_batch_means + kTiny), 1, count));
  const auto [between, within] = BetweenAndWithin(draws, 2);
  summary.set_r_hat(std::sqrt(1 - 2.0 / count + between / (within + kTiny)));
  const auto quantile = [&](double p) {
    const auto at = draws.begin() + static_cast<Index>(p * count);
    std::nth_element(draws.begin(), at, draws.end());
    return *at;
  };
  summary.set_lower(quantile(0.025));
  summary.set_upper(quantile(0.975));
  return summary;
}

}  // namespace

std::vector<Reign> UpperEnvelope(const Vector& explore, const Vector& exploit) {
  const Vector slope = explore - exploit;
  std::vector<Reign> reigns;
  double from = 0;
  for (Index entry = Greatest(exploit, 1)[0]; entry >= 0;) {
    double to = 1;
    Index next = -1;
    for (Index i = 0; i < slope.size(); ++i) {
      if (slope[i] <= slope[entry]) continue;
      const double crossing = (exploit[entry] - exploit[i]) / (slope[i] - slope[entry]);
      if (crossing >= to) continue;
      to = crossing;
      next = i;
    }
    if (to > from) reigns.push_back({from, to, entry});
    from = std::max(from, to);
    entry = next;
  }
  return reigns;
}

Vector LinearIndependence(const Step& step, const Matrix& settings) {
  const Space& space = step.campaign.space;
  const Matrix runs = step.Runs();
  if (runs.rows() <= kSpanningRuns) return Independence(step, space.Encode(runs), space.Encode(settings));
  const Matrix squared = space.SquaredDistances(space.Quantiles(runs), space.Quantiles(settings));
  Vector independence(settings.rows());
  step.campaign.work.ForEach(settings.rows(), [&](Index i) {
    const Matrix near = Rows(runs, Greatest(-squared.col(i), kSpanningRuns));
    independence[i] = Independence(step, space.Encode(near), space.Encode(settings.row(i)))[0];
  });
  return independence;
}

v1::WeightPosterior SampleWeight(const v1::TradeOff::Bheem& options, std::vector<Reign> passed, Rng& rng,
                                 const Work& work) {
  const bool prior_used = passed.empty();
  if (prior_used) passed.push_back({0, 1, 0});
  Chain chain(options, std::move(passed), rng);
  Vector draws(options.chain_length());
  for (Index i = 0; i < draws.size() / 10; ++i) chain.Sweep();  // burn-in
  double accepted = 0;
  for (Index i = 0; i < draws.size(); ++i) {
    if (i % 4'096 == 0) work.Check();
    accepted += chain.Sweep() ? 1 : 0;
    draws[i] = chain.eta();
  }
  v1::WeightPosterior summary = Summarise(std::move(draws));
  summary.set_acceptance_rate(accepted / options.chain_length());
  summary.set_prior_used(prior_used);
  if (prior_used) summary.set_mean(0.5);  // exactly, since α and β have the same prior
  return summary;
}

}  // namespace sonde
