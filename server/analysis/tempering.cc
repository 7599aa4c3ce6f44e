#include "analysis/tempering.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "analysis/gaussian_mixture.h"
#include "numeric/normal.h"
#include "numeric/selection.h"

namespace sonde {
namespace {

struct Particles {
  Matrix positions;
  Matrix settings;
  Vector log_prior;  // of the positions, up to a constant
  Vector log_likelihood;
};

// The coordinates in which particles move. They are normal scores, which Space::Draw maps to settings, so that every
// prior is a standard normal. Constraints would tear that map, so under them they are the settings themselves.
class Chart {
 public:
  explicit Chart(const Campaign& campaign)
      : space_(campaign.space),
        constrained_(campaign.spec.constraints_size() > 0 && space_.pool().rows() == 0),
        sliding_(RowVector::Ones(space_.dimension())) {
    for (Index j = 0; constrained_ && j < space_.dimension(); ++j) {
      const v1::Parameter& parameter = space_.parameter(j);
      sliding_[j] =
          parameter.has_continuous() && !parameter.continuous().has_step() && !parameter.distribution().has_samples();
    }
  }

  bool constrained() const { return constrained_; }
  // 1 for each coordinate that can take small steps, else 0.
  const RowVector& sliding() const { return sliding_; }

  Matrix DrawPrior(Index count, Rng& rng) const {
    const Index d = space_.dimension();
    return constrained_ ? space_.Draw(rng.Uniform(count, d), rng) : rng.Normal(count, d);
  }

  bool CanSlide(const RowVector& from, const RowVector& to) const {
    if (!constrained_) return true;
    // An absent ingredient has no density to compare with.
    return ((from.array() == 0) == (to.array() == 0)).all() && space_.Objection(to).empty();
  }

  Matrix Settings(const Matrix& positions, Rng& rng) const {
    const auto unit = [](double z) { return std::clamp(NormalBelow(z), 1e-15, 1 - 1e-15); };
    return constrained_ ? positions : space_.Draw(positions.unaryExpr(unit), rng);
  }

  Vector LogPrior(const Matrix& positions) const {
    if (!constrained_) return -0.5 * positions.rowwise().squaredNorm();
    const Matrix encoded = space_.Encode(positions);
    const Matrix below = space_.Decode(encoded.array() - 1e-7);
    const Matrix above = space_.Decode(encoded.array() + 1e-7);
    const Matrix densities = (space_.Quantiles(above) - space_.Quantiles(below)).cwiseQuotient(above - below);
    return densities.unaryExpr([](double density) { return density > 0 ? std::log(density) : 0; }) *
           sliding_.transpose();
  }

 private:
  const Space& space_;
  bool constrained_;
  RowVector sliding_;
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

// The greatest squared correlation between a column of `a` and the same of `b`. It is 1 for copies of one particle.
double Memory(const Matrix& a, const Matrix& b) {
  double most = -1;
  for (Index j = 0; j < a.cols(); ++j) {
    if (b.col(j).maxCoeff() == b.col(j).minCoeff()) continue;
    const Vector u = a.col(j).array() - a.col(j).mean();
    const Vector v = b.col(j).array() - b.col(j).mean();
    most = std::max(most, std::pow(u.dot(v) / u.norm() / v.norm(), 2));
  }
  return most < 0 ? 1 : most;
}

class Sampler {
 public:
  Sampler(const Campaign& campaign, LogLikelihood likelihood, Rng& rng)
      : chart_(campaign), likelihood_(likelihood), rng_(rng) {}

  Tempered Run(const Effort& effort) {
    particles_ = Evaluate(chart_.DrawPrior(effort.explorers, rng_));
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
  Particles Evaluate(const Matrix& positions) {
    const Matrix settings = chart_.Settings(positions, rng_);
    return {positions, settings, chart_.LogPrior(positions), likelihood_(settings)};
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
    particles_ = {Rows(particles_.positions, parents), Rows(particles_.settings, parents),
                  Rows(particles_.log_prior, parents), Rows(particles_.log_likelihood, parents)};
    inflation_ = inflation_ * count / Effective(weights) + 1.0 / 3;
  }

  // Moves the particles until they have forgotten that they are copies. The part of the inflation that is left is in
  // proportion to their memory of where they started.
  void Forget(int sweeps) {
    const Matrix start = particles_.positions;
    const double excess = std::max(inflation_ - 1, 0.0);
    std::optional<GaussianMixture> mixture;
    if (!chart_.constrained()) mixture.emplace(Rows(start, Spaced(start.rows(), 4000)), rng_);
    // Jumps cross between modes and forget at once, so walking only fills in for as long as they fail to land.
    double landed = 1;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      if (landed > 0.3 || sweep % (landed > 0.03 ? 2 : 8) == 0) {
        landed = mixture ? Jump(*mixture) : JumpFromPrior();
      } else {
        Walk();
      }
      const double memory = Memory(start, particles_.positions);
      inflation_ = 1 + memory * excess;
      if (memory < 0.05 && inflation_ < 1.1) break;
    }
  }

  double Jump(const GaussianMixture& mixture) {
    const Particles proposed = Evaluate(mixture.Draw(particles_.positions.rows(), rng_));
    return Metropolis(proposed, mixture.LogDensity(particles_.positions) - mixture.LogDensity(proposed.positions));
  }

  double JumpFromPrior() {
    const Particles proposed = Evaluate(chart_.DrawPrior(particles_.positions.rows(), rng_));
    return Metropolis(proposed, particles_.log_prior - proposed.log_prior);
  }

  // Differential evolution: steps along the difference of two other particles, which also keeps a mixture's total.
  void Walk() {
    const Matrix& from = particles_.positions;
    Matrix to = from;
    Vector correction = Vector::Zero(from.rows());
    for (Index i = 0; i < from.rows(); ++i) {
      const double length = stride_ / std::sqrt(from.cols()) * std::exp(0.5 * rng_.Normal());
      const Index toward = rng_.Below(from.rows());
      const RowVector next =
          from.row(i) + length * chart_.sliding().cwiseProduct(from.row(toward) - from.row(rng_.Below(from.rows())));
      if (chart_.CanSlide(from.row(i), next)) {
        to.row(i) = next;
      } else {
        correction[i] = -kInfinity;
      }
    }
    stride_ = std::min(stride_ * std::exp(3 * (Metropolis(Evaluate(to), correction) - 0.3)), 2.0);
  }

  // `correction` is the log ratio of the proposal's densities, back over forth. Returns the share accepted.
  double Metropolis(const Particles& proposed, const Vector& correction) {
    const Vector log_ratio = beta_ * (proposed.log_likelihood - particles_.log_likelihood) + proposed.log_prior -
                             particles_.log_prior + correction;
    double accepted = 0;
    for (Index i = 0; i < log_ratio.size(); ++i) {
      if (!(std::log(rng_.Uniform()) < log_ratio[i])) continue;
      particles_.positions.row(i) = proposed.positions.row(i);
      particles_.settings.row(i) = proposed.settings.row(i);
      particles_.log_prior[i] = proposed.log_prior[i];
      particles_.log_likelihood[i] = proposed.log_likelihood[i];
      ++accepted;
    }
    return accepted / log_ratio.size();
  }

  Chart chart_;
  LogLikelihood likelihood_;
  Rng& rng_;
  Particles particles_;
  double beta_ = 0;
  double inflation_ = 1;
  double stride_ = 1;
};

}  // namespace

Tempered Temper(const Campaign& campaign, LogLikelihood likelihood, const Effort& effort, Rng& rng) {
  return Sampler(campaign, likelihood, rng).Run(effort);
}

}  // namespace sonde
