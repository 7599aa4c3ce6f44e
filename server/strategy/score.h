// What a candidate is worth. Each family of scores has a file.
#pragma once

#include <memory>

#include "analysis/campaign.h"
#include "analysis/feasibility.h"
#include "surrogate/view.h"

namespace sonde {

// What the parts of a strategy know while they choose one batch.
struct Step {
  const Campaign& campaign;
  const Posterior& posterior;
  const Feasibility& feasibility;
  Matrix pending;  // settings whose results are to come

  // The settings of the results, then the pending ones.
  Matrix Runs() const { return Stack(campaign.settings, pending); }
  // The outputs that have a result.
  Indices Known() const;
};

// Lives for one step. Higher is better, and NaN is worst.
class Score {
 public:
  explicit Score(const Step& step) : step_(step) {}
  virtual ~Score() = default;

  // Turns to these settings, and forgets earlier candidates and picks.
  virtual void Start(const Matrix& candidates) = 0;
  // One value for each candidate, given the picks so far.
  virtual Vector Values() const = 0;
  // Treats a candidate as pending from now on.
  virtual void Pick(Index /*candidate*/) {}

  // Settings, not yet runnable, in a region that scores well and is too small for even draws to find.
  virtual Matrix Leads(Rng& /*rng*/) const { return {}; }
  // Whether its peaks are so narrow that they must be searched for.
  virtual bool peaked() const { return false; }
  // How far apart a batch's picks must lie, as a share of the typical distance between runs.
  virtual double spacing() const { return 0.1; }

 protected:
  const Step& step() const { return step_; }
  const Campaign& campaign() const { return step_.campaign; }
  const Posterior& posterior() const { return step_.posterior; }
  const Space& space() const { return step_.campaign.space; }
  const Work& work() const { return step_.campaign.work; }

 private:
  const Step& step_;
};

// A score that reads the posterior, given the pending trials and the picks.
class ViewScore : public Score {
 public:
  // `reference` is encoded; see View.
  explicit ViewScore(const Step& step, Matrix reference = {}) : Score(step), reference_(std::move(reference)) {}

  void Start(const Matrix& candidates) override;
  void Pick(Index candidate) override { view_->Condition(candidate); }

 protected:
  const View& view() const { return *view_; }
  // The variance of a measurement of one output at each candidate.
  Eigen::ArrayXd PredictiveVariance(Index output) const;

 private:
  Matrix reference_;
  std::unique_ptr<View> view_;
};

// `options` are resolved. While the responses that a score needs have no result, ALC stands in for it.
std::unique_ptr<Score> MakeScore(const v1::Score& options, const Step& step);

// alc.cc
std::unique_ptr<Score> MakeAlc(const Step& step);
// distance_scores.cc
std::unique_ptr<Score> MakeRandom(const Step& step);
std::unique_ptr<Score> MakeSpaceFilling(const Step& step);
std::unique_ptr<Score> MakeVoronoi(const Step& step);
std::unique_ptr<Score> MakeIgs(const Step& step);
// error_scores.cc
std::unique_ptr<Score> MakeLoocv(const Step& step);
std::unique_ptr<Score> MakeQbc(const Step& step);
// variance_scores.cc
std::unique_ptr<Score> MakeVariance(const Step& step);
std::unique_ptr<Score> MakeEntropy(const Step& step);
std::unique_ptr<Score> MakeEigf(const Step& step);
std::unique_ptr<Score> MakeMi(const Step& step);
// calibration_scores.cc, alphabetic_scores.cc
std::unique_ptr<Score> MakeCalibration(const v1::Score& options, const Step& step);
std::unique_ptr<Score> MakeAlphabetic(const v1::Score& options, const Step& step);
// improvement.cc, contour.cc
std::unique_ptr<Score> MakeImprovement(const Step& step);
std::unique_ptr<Score> MakeContour(const Step& step);

// The outputs at Step::Runs(), with predictions where there is no value, in units of their scales. One column for each
// of Step::Known().
Matrix ScaledRunValues(const Step& step);
// The predicted means at some settings, in the same form.
Matrix ScaledMeans(const Step& step, const Matrix& settings);

// Differences in units of the outputs' scales, and NaN where either side is absent.
Matrix ScaledResiduals(const Posterior& posterior, const Matrix& values, const Matrix& predicted);
// Each result's leave-one-out error as a root mean square over its outputs, in units of their scales.
Vector LeaveOneOutErrors(const Posterior& posterior);

inline bool HasLimits(const Output& output) { return output.min > -kInfinity || output.max < kInfinity; }
// The logarithm of the probability that a normal value lies within an output's limits.
double LogWithinLimits(const Output& output, double mean, double variance);

// One more Gaussian process beside the campaign's surrogate. The defaults of `options` need not be filled in.
std::shared_ptr<const Posterior> FitProcess(const Campaign& campaign, const std::string& name,
                                            const v1::Surrogate::GaussianProcess& options,
                                            std::shared_ptr<const Data> data);

}  // namespace sonde
