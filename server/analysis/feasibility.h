// Where experiments are likely to run, as learned from those that could not.
#pragma once

#include <vector>

#include "analysis/campaign.h"
#include "numeric/classifier.h"

namespace sonde {

// A mixture of classifiers of the trials that ran and the infeasible ones. It is free while none is infeasible.
class Feasibility {
 public:
  // The chance at which a setting is as good as proven.
  static constexpr double kSafe = 0.97;

  explicit Feasibility(const Campaign& campaign);

  // Whether there is anything to avoid.
  bool learned() const { return trials_.rows() > 0; }
  // The probability that each setting can be run, relative to that of a typical setting that has.
  Vector Chances(const Matrix& settings) const;
  // The rows of `settings` that are worth a try, in order. If they are fewer than `least`, the likeliest `least`.
  Matrix Keep(const Matrix& settings, Index least) const { return Keep(settings, least, worth_a_try_); }
  // The same for those with at least this chance.
  Matrix Keep(const Matrix& settings, Index least, double chance) const;

  // A view in which more is worth a try: what has a fair chance and, if `far`, all that lies far from every failure.
  Feasibility Daring(bool far) const;

 private:
  // A Matérn 5/2 kernel, plus a constant.
  struct Shape {
    double length;    // as a root mean square over the parameters' quantiles
    double flukes;    // the variance of what is particular to one run
    double focus{0};  // how many times more than all others the most telling parameter counts
  };
  struct Expert {
    Shape shape;
    Classifier classifier;
    double weight;
  };

  Matrix Covariance(const Shape& shape, const Matrix& a, const Matrix& b) const;
  void Train(const Vector& labels);
  Vector ChancesAt(const Matrix& quantiles) const;

  const Campaign& campaign_;
  Matrix trials_;  // quantiles
  Index telling_ = 0;
  std::vector<Expert> experts_;  // none until something has run
  Index failures_ = 0;           // the first of `trials_`
  bool forgives_distance_ = false;
  double usual_ = 1;
  double worth_a_try_ = 0.5;
};

}  // namespace sonde
