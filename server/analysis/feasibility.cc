#include "analysis/feasibility.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "numeric/selection.h"
#include "space/setting_set.h"

namespace sonde {
namespace {

constexpr Index kRowsSeen = 1'024;  // of each kind
constexpr Index kRowsLearned = 96;
constexpr double kOptimism = 0.75;  // the hidden variable's mean; its variance is about 2
constexpr double kLeastWeight = 0.03;
// How far a failure speaks for its surroundings by itself, in the units of Shape::length.
constexpr double kReachOfAFailure = 0.15;

constexpr Index kSurveyed = 256;
constexpr double kLeastCaution = 0.2;
constexpr double kCautionPerFailure = 0.1;
constexpr double kMostCaution = 0.85;
constexpr double kFairChance = 0.3;
constexpr double kOpenShare = 0.7;  // of the settings that are likelier to run than not

// The rows that say most about the edge: those nearest to one of the other kind, and a spread of the rest.
Indices Informative(const Vector& squared_distances) {
  Indices rows = Greatest(-squared_distances, kRowsLearned / 2);
  for (const Index row :
       Spaced(squared_distances.size(), squared_distances.size() <= kRowsLearned ? kRowsLearned : kRowsLearned / 2))
    rows.push_back(row);
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

// The distances along one parameter alone.
Matrix SquaredGaps(const Space& space, Index j, const Matrix& a, const Matrix& b) {
  const Matrix gaps = (a.col(j).replicate(1, b.rows()).rowwise() - b.col(j).transpose()).cwiseAbs2();
  return space.label_counts()[j] > 0 ? gaps.cwiseMin(1) : gaps;
}

// The parameter along which neighbours best predict the labels. Often one is to blame: too hot, or the wrong solvent.
Index MostTelling(const Space& space, const Matrix& trials, const Vector& labels) {
  Vector errors(space.dimension());
  for (Index j = 0; j < errors.size(); ++j) {
    Matrix nearness = (SquaredGaps(space, j, trials, trials).array() + 1e-4).inverse();
    nearness.diagonal().setZero();
    errors[j] = ((nearness * labels).cwiseQuotient(nearness.rowwise().sum()) - labels).squaredNorm();
  }
  return Greatest(-errors, 1)[0];
}

}  // namespace

Feasibility::Feasibility(const Campaign& campaign) : campaign_(campaign) {
  if (campaign.infeasible.rows() == 0) return;
  const Space& space = campaign.space;
  // A run that gave some values and then proved infeasible is no success.
  SettingSet barred;
  barred.Add(campaign.infeasible);
  const auto seen = [](const Matrix& settings) { return Rows(settings, Spaced(settings.rows(), kRowsSeen)); };
  const Matrix ran = space.Quantiles(barred.Others(seen(campaign.settings)));
  trials_ = space.Quantiles(seen(campaign.infeasible));
  failures_ = trials_.rows();
  if (ran.rows() == 0) return;

  const Matrix distances = space.SquaredDistances(trials_, ran);
  const Matrix failed = Rows(trials_, Informative(distances.rowwise().minCoeff()));
  trials_ = Stack(failed, Rows(ran, Informative(distances.colwise().minCoeff().transpose())));
  failures_ = failed.rows();
  Vector labels = Vector::Ones(trials_.rows());
  labels.head(failed.rows()).setConstant(-1);
  Train(labels);
  // Where runs fail by chance, no setting is any safer than those that have run.
  Vector proven = ChancesAt(trials_.bottomRows(trials_.rows() - failed.rows()));
  std::ranges::sort(proven);
  usual_ = proven[proven.size() / 2];

  // Scores are drawn to the unmeasured edge of what is allowed, so each failure moves that edge further to the safe
  // side. It stops where it would cut into the open space that most of the exploring needs.
  Rng rng = campaign.Stream("feasibility");
  const Vector chances = Chances(space.Draw(Sobol(kSurveyed, space.dimension(), rng.Bits()), rng));
  const Indices open = Greatest(chances, std::lround(kOpenShare * (chances.array() > 0.5).count()));
  if (open.empty()) return;
  worth_a_try_ =
      std::min({kLeastCaution + kCautionPerFailure * campaign.infeasible.rows(), kMostCaution, chances[open.back()]});
}

void Feasibility::Train(const Vector& labels) {
  // From a flat, sharp edge to patches and chance failures.
  static constexpr auto kShapes = std::to_array<Shape>(
      {{3, 1e-7}, {0.8, 1e-6}, {0.3, 1e-4}, {0.12, 1e-2}, {0.8, 0.05}, {0.8, 1e-6, 1'000}, {0.3, 1e-4, 10}});
  telling_ = MostTelling(campaign_.space, trials_, labels);
  std::vector<std::unique_ptr<Classifier>> classifiers(kShapes.size());
  Eigen::ArrayXd weights(kShapes.size());
  campaign_.work.ForEach(kShapes.size(), [&](Index s) {
    Matrix covariance = Covariance(kShapes[s], trials_, trials_);
    covariance.diagonal().array() += kShapes[s].flukes;
    classifiers[s] = std::make_unique<Classifier>(covariance, kOptimism, labels);
    // The best of many parameters can be telling by chance.
    weights[s] = classifiers[s]->score() - (kShapes[s].focus > 0 ? std::log(trials_.cols()) : 0);
  });
  weights = (weights - weights.maxCoeff()).exp();
  weights = (weights < kLeastWeight).select(0, weights);
  for (Index s = 0; s < weights.size(); ++s) {
    if (weights[s] > 0) experts_.push_back({kShapes[s], *classifiers[s], weights[s] / weights.sum()});
  }
}

Matrix Feasibility::Covariance(const Shape& shape, const Matrix& a, const Matrix& b) const {
  Matrix squared = campaign_.space.SquaredDistances(a, b) / a.cols();
  if (shape.focus > 0) squared = SquaredGaps(campaign_.space, telling_, a, b) + squared / shape.focus;
  const Eigen::ArrayXXd r = (5 * squared).array().sqrt() / shape.length;
  return 1 + (1 + r + r.square() / 3) * (-r).exp();
}

Vector Feasibility::ChancesAt(const Matrix& quantiles) const {
  const auto by_distance = [&]() -> Vector {
    const Eigen::ArrayXd nearest =
        campaign_.space.SquaredDistances(trials_.topRows(failures_), quantiles).colwise().minCoeff();
    return nearest / (nearest + kReachOfAFailure * kReachOfAFailure * quantiles.cols());
  };
  if (experts_.empty()) return by_distance();
  Vector chances = Vector::Zero(quantiles.rows());
  for (const auto& [shape, classifier, weight] : experts_) {
    const Matrix cross = Covariance(shape, Rows(trials_, classifier.support()), quantiles);
    chances += weight * classifier.Chances(cross, 2 + shape.flukes);
  }
  if (forgives_distance_) chances = (by_distance().array() > 0.5).select(chances.cwiseMax(kFairChance), chances);
  return (chances / usual_).cwiseMin(1);
}

Vector Feasibility::Chances(const Matrix& settings) const {
  Vector chances = Vector::Ones(settings.rows());
  if (!learned()) return chances;
  campaign_.work.ForBlocks(settings.rows(), 256, [&](Index first, Index count) {
    chances.segment(first, count) = ChancesAt(campaign_.space.Quantiles(settings.middleRows(first, count)));
  });
  return chances;
}

Feasibility Feasibility::Daring(bool far) const {
  Feasibility daring = *this;
  daring.forgives_distance_ = far;
  daring.worth_a_try_ = std::min(worth_a_try_, kFairChance);
  return daring;
}

Matrix Feasibility::Keep(const Matrix& settings, Index least, double chance) const {
  if (!learned() || settings.rows() <= least) return settings;
  const Vector chances = Chances(settings);
  Indices kept = Greatest(chances, std::max(least, (chances.array() >= chance).count()));
  std::ranges::sort(kept);
  return Rows(settings, kept);
}

}  // namespace sonde
