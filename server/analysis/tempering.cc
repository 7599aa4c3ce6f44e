#include "analysis/tempering.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analysis/gaussian_mixture.h"
#include "numeric/spaced.h"

namespace sonde {
namespace {

// Particles move as normal scores, which Space::Draw maps to settings, so every prior is a standard normal here.
struct Particles {
  Matrix scores;
  Matrix settings;
  Vector log_likelihood;
};

double Effective(const Vector& weights) { return weights.sum() * weights.sum() / weights.squaredNorm(); }

Vector Weights(const Vector& log_likelihood, double step) {
  return (step * (log_likelihood.array() - log_likelihood.maxCoeff())).max(-300).exp();
}

// The longest step of β, up to `most`, after which the weights are worth `wanted` particles.
double LongestStep(const Vector& log_likelihood, double most, double wanted) {
  if (Effective(Weights(log_likelihood, most)) >= wanted) return most;
  double low = std::log(most) - 500;
  double high = std::log(most);
  while (high - low > 0.02) {
    const double middle = (low + high) / 2;
    (Effective(Weights(log_likelihood, std::exp(middle))) >= wanted ? low : high) = middle;
  }
  return std::exp(low);
}

// The greatest squared correlation between a column of `a` and the same of `b`.
double Memory(const Matrix& a, const Matrix& b) {
  double most = 0;
  for (Index j = 0; j < a.cols(); ++j) {
    const Vector u = a.col(j).array() - a.col(j).mean();
    const Vector v = b.col(j).array() - b.col(j).mean();
    if (u.norm() < 1e-12 || v.norm() < 1e-12) return 1;  // copies of one particle
    most = std::max(most, std::pow(u.dot(v) / u.norm() / v.norm(), 2));
  }
  return most;
}

class Sampler {
 public:
  Sampler(const Space& space, LogLikelihood likelihood, Rng& rng) : space_(space), likelihood_(likelihood), rng_(rng) {}

  Tempered Run(const Effort& effort) {
    particles_ = Evaluate(rng_.Normal(effort.explorers, space_.dimension()));
    double log_evidence = 0;
    for (int stage = 1; beta_ < 1; ++stage) {
      const Vector& log_likelihood = particles_.log_likelihood;
      const double left = 1 - beta_;
      const double step = stage < effort.stages ? LongestStep(log_likelihood, left, effort.particles / 2.0) : left;
      const Vector weights = Weights(log_likelihood, step);
      log_evidence += step * log_likelihood.maxCoeff() + std::log(weights.mean());
      beta_ = step == left ? 1 : beta_ + step;
      Resample(weights, beta_ == 1 ? effort.samples : effort.particles);
      Forget(effort.sweeps);
    }
    return {particles_.settings, particles_.log_likelihood, log_evidence, inflation_};
  }

 private:
  Particles Evaluate(Matrix scores) {
    const Matrix unit = scores.unaryExpr(
        [](double score) { return std::clamp(0.5 * std::erfc(-score / std::numbers::sqrt2), 1e-15, 1 - 1e-15); });
    Matrix settings = space_.Draw(unit, rng_);
    Vector log_likelihood = likelihood_(settings);
    return {std::move(scores), std::move(settings), std::move(log_likelihood)};
  }

  // Systematic resampling, then a shuffle.
  void Resample(const Vector& weights, Index count) {
    const double gap = weights.sum() / count;
    double ahead = gap * rng_.Uniform();
    Indices parents(count);
    Index parent = 0;
    for (const Index child : rng_.Choose(count, count)) {
      while (ahead > weights[parent] && parent + 1 < weights.size()) ahead -= weights[parent++];
      parents[child] = parent;
      ahead += gap;
    }
    particles_ = {Rows(particles_.scores, parents), Rows(particles_.settings, parents),
                  Rows(particles_.log_likelihood, parents)};
    inflation_ = inflation_ * count / Effective(weights) + 1.0 / 3;
  }

  // Moves the particles until they have forgotten that they are copies. The part of the inflation that is left is in
  // proportion to their memory of where they started.
  void Forget(int sweeps) {
    const Matrix start = particles_.scores;
    const double excess = std::max(inflation_ - 1, 0.0);
    const GaussianMixture mixture(Rows(start, Spaced(start.rows(), 4000)), rng_);
    bool jump = true;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      // Jumps cross between modes and forget at once, but only land where the mixture is a fair likeness.
      if (jump) {
        jump = Jump(mixture) > 0.3;
      } else {
        Walk();
        jump = true;
      }
      const double memory = Memory(start, particles_.scores);
      inflation_ = 1 + memory * excess;
      if (memory < 0.05 && inflation_ < 1.1) break;
    }
  }

  double Jump(const GaussianMixture& mixture) {
    Matrix scores = mixture.Draw(particles_.scores.rows(), rng_);
    const Vector correction = mixture.LogDensity(particles_.scores) - mixture.LogDensity(scores);
    return Metropolis(std::move(scores), correction);
  }

  // Differential evolution: steps along the difference of two other particles, at varied lengths.
  void Walk() {
    const Matrix& from = particles_.scores;
    Matrix scores = from + 1e-9 * rng_.Normal(from.rows(), from.cols());
    for (Index i = 0; i < from.rows(); ++i) {
      const double length = stride_ / std::sqrt(from.cols()) * std::exp(0.7 * rng_.Normal());
      const Index toward = rng_.Below(from.rows());
      scores.row(i) += length * (from.row(toward) - from.row(rng_.Below(from.rows())));
    }
    const double accepted = Metropolis(std::move(scores), Vector::Zero(from.rows()));
    stride_ = std::min(stride_ * std::exp(3 * (accepted - 0.3)), 2.0);
  }

  // `correction` is the log ratio of the proposal's densities, back over forth. Returns the share accepted.
  double Metropolis(Matrix scores, const Vector& correction) {
    const Particles proposed = Evaluate(std::move(scores));
    const Vector log_ratio =
        beta_ * (proposed.log_likelihood - particles_.log_likelihood) + correction +
        0.5 * (particles_.scores.rowwise().squaredNorm() - proposed.scores.rowwise().squaredNorm());
    double accepted = 0;
    for (Index i = 0; i < log_ratio.size(); ++i) {
      if (!(std::log(rng_.Uniform()) < log_ratio[i])) continue;
      particles_.scores.row(i) = proposed.scores.row(i);
      particles_.settings.row(i) = proposed.settings.row(i);
      particles_.log_likelihood[i] = proposed.log_likelihood[i];
      ++accepted;
    }
    return accepted / log_ratio.size();
  }

  const Space& space_;
  LogLikelihood likelihood_;
  Rng& rng_;
  Particles particles_;
  double beta_ = 0;
  double inflation_ = 1;
  double stride_ = 1;
};

}  // namespace

Tempered Temper(const Space& space, LogLikelihood likelihood, const Effort& effort, Rng& rng) {
  return Sampler(space, likelihood, rng).Run(effort);
}

}  // namespace sonde
