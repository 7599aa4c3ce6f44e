// Bayesian active learning for calibration (Oladyshkin, Mohammadi, Kroeker and Nowak 2020).
//
// At a candidate an output is N(μ, V), and it was observed as z with variance r. With δ = z - μ and s = V + r, the
// evidence is N(z; μ, s) and the output's posterior has variance Vr/s, so every criterion has a closed form. All stay
// in logarithms, and those that are minimised are negated.
#include <cmath>

#include "analysis/analysis.h"
#include "numeric/normal.h"
#include "strategy/score.h"

namespace sonde {
namespace {

using Array = Eigen::ArrayXd;

// One observed output, over the candidates.
struct Comparison {
  Array v;  // V
  double r;
  Array delta2;  // δ²
  Array s;
};

Array LogEvidence(const Comparison& c) { return -0.5 * (kLogTwoPi + c.s.log() + c.delta2 / c.s); }

Array Divergence(const Comparison& c) {
  const Array a = c.v / c.s;
  // The difference of two nearly equal terms gives way to its series.
  const Array narrowing = (a < 1e-4).select(a.square() * (0.5 + a / 3), (c.v / c.r).log1p() - a);
  return 0.5 * (narrowing + a * c.delta2 / c.s);
}

Array Deviance(const Comparison& c) {
  return kLogTwoPi + std::log(c.r) + (c.r / c.s) * (c.delta2 / c.s) + 2 * c.v / c.s;
}

// ln(E[L²] / E[L]²) for the likelihood L.
Array LikelihoodSpread(const Comparison& c) {
  const Array share = c.v / (c.r + 2 * c.v);
  return 0.5 * (share * c.v / c.r).log1p() + share * c.delta2 / c.s;
}

Array PosteriorVariance(const Comparison& c) { return c.v / c.s * c.r; }
Array LogPosteriorVariance(const Comparison& c) { return PosteriorVariance(c).log(); }
Array PosteriorEntropy(const Comparison& c) { return 0.5 * (kLogTwoPi + 1 + LogPosteriorVariance(c)); }

class Calibration : public ViewScore {
 public:
  Calibration(v1::Score options, const Step& step) : ViewScore(step), options_(std::move(options)) {}

  Vector Values() const override {
    switch (options_.kind_case()) {
      case v1::Score::kDkl:
        // The divergence alone grows with δ², and so prefers settings that contradict the observations.
        if (options_.dkl().literal()) return Sum(Divergence);
        return Sum(LogEvidence) + Sum(Divergence).log();
      case v1::Score::kIe:
        return -Sum(PosteriorEntropy);
      case v1::Score::kDic:
        return -Sum(Deviance);
      case v1::Score::kBayesRisk: {
        const Array spread = Sum(LikelihoodSpread);
        return 2 * Sum(LogEvidence) + spread + (-(-spread).expm1()).log();
      }
      case v1::Score::kDpp:
        return -Sum(LogPosteriorVariance);
      case v1::Score::kApp:
        return -Sum(PosteriorVariance).log();
      default:
        return Sum(LogEvidence);
    }
  }

  // Informative data leave a posterior that draws from the prior would miss.
  Matrix Leads(Rng& rng) const override { return DrawCalibrated(campaign(), posterior(), kPosteriorDraws, rng); }

 private:
  static constexpr Index kPosteriorDraws = 256;

  Array Sum(Array (*term)(const Comparison&)) const {
    const Matrix& mean = view().candidates().mean;
    Array sum = Array::Zero(mean.rows());
    for (const Index k : step().Known()) {
      const Output& output = campaign().outputs[k];
      if (std::isnan(output.observed)) continue;
      const double r = output.observed_variance;
      const Array v = PredictiveVariance(k).max(1e-12 * r);
      sum += term({.v = v, .r = r, .delta2 = (output.observed - mean.col(k).array()).square(), .s = v + r});
    }
    return sum;
  }

  v1::Score options_;
};

}  // namespace

std::unique_ptr<Score> MakeCalibration(const v1::Score& options, const Step& step) {
  return std::make_unique<Calibration>(options, step);
}

}  // namespace sonde
