// A continuous parameter's probability distribution, truncated to the bounds that its user gave.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/errors.h"
#include "numeric/matrix.h"

namespace sonde {

namespace v1 {
class Parameter;
}

// Φ, the standard normal distribution function.
double ProbabilityOfScore(double score);

// Immutable and thread-safe.
class InputDistribution {
 public:
  // Each family is a rising function of a standard normal score, which keeps both of its tails precise.
  struct Family {
    std::function<double(double value)> cdf;
    std::function<double(double score)> value;
    double lowest = -kInfinity;  // the support
    double highest = kInfinity;
  };

  // For a continuous parameter with sound bounds and a family other than uniform. Empty if it added violations.
  static std::optional<InputDistribution> Create(const v1::Parameter& parameter, const std::string& field,
                                                 Violations& violations);

  // The bounds for suggestions: as given, else the end of the support, else the 0.1% or 99.9% quantile.
  double min() const { return min_; }
  double max() const { return max_; }
  // The least value that can be drawn.
  double lowest() const { return family_.lowest; }

  double Cdf(double value) const;
  double Quantile(double probability) const;
  // Quantile(Φ(score)), which reaches further into the tails.
  double AtScore(double score) const;

 private:
  Family family_;
  double min_ = 0;
  double max_ = 0;
  double below_ = 0;  // the probability that truncation cut off below,
  double mass_ = 1;   // and that which it kept
};

}  // namespace sonde
