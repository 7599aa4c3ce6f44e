// Scores built on the predictive variance V, which includes the noise. Outputs count in units of their scales.
#include <cmath>

#include "numeric/linalg.h"
#include "numeric/normal.h"
#include "strategy/nearest.h"
#include "strategy/score.h"

namespace sonde {
namespace {

// Active learning MacKay: the greatest V of any output.
class Alm : public ViewScore {
 public:
  using ViewScore::ViewScore;

  Vector Values() const override {
    Eigen::ArrayXd greatest = Eigen::ArrayXd::Zero(view().candidates().mean.rows());
    for (const Index k : step().Known()) {
      greatest = greatest.max(PredictiveVariance(k) / std::pow(posterior().scale()[k], 2) + Bias(k));
    }
    return greatest;
  }

 protected:
  virtual Eigen::ArrayXd Bias(Index /*output*/) const { return Eigen::ArrayXd::Zero(view().candidates().mean.rows()); }
};

// Expected improvement for global fit (Lam 2008): V plus the squared difference from the nearest run's value.
class Eigf : public Alm {
 public:
  explicit Eigf(const Step& step)
      : Alm(step), runs_(space().Quantiles(step.Runs())), values_(ScaledRunValues(step)), known_(step.Known()) {}

  void Start(const Matrix& candidates) override {
    Alm::Start(candidates);
    nearest_ = std::make_unique<Nearest>(space(), space().Quantiles(candidates), work());
    nearest_->Add(runs_);
    means_ = ScaledMeans(step(), candidates);
    neighbours_ = Rows(values_, nearest_->run());
  }

  void Pick(Index candidate) override {
    Alm::Pick(candidate);
    nearest_->Add(nearest_->points().row(candidate));
    for (Index i = 0; i < means_.rows(); ++i) {
      if (nearest_->run()[i] == nearest_->runs() - 1) neighbours_.row(i) = means_.row(candidate);
    }
  }

 private:
  Eigen::ArrayXd Bias(Index output) const override {
    const Index k = std::ranges::lower_bound(known_, output) - known_.begin();
    return (means_.col(k) - neighbours_.col(k)).array().square();
  }

  Matrix runs_;
  Matrix values_;
  Indices known_;
  std::unique_ptr<Nearest> nearest_;
  Matrix means_;
  Matrix neighbours_;  // the values of each candidate's nearest run
};

// The entropy of the outputs' measurements, taken as independent.
class Entropy : public ViewScore {
 public:
  using ViewScore::ViewScore;

  Vector Values() const override {
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(view().candidates().mean.rows());
    for (const Index k : step().Known()) sum += 0.5 * (PredictiveVariance(k).log() + kLogTwoPi + 1);
    return sum;
  }
};

// MICE (Beck and Guillas 2016): V given the runs, over the variance given the other candidates as noisy runs.
class Mice : public ViewScore {
 public:
  explicit Mice(const Step& step) : ViewScore(step) {
    if (!campaign().strategy.custom().candidates().has_dual_annealing()) return;
    Rng rng = campaign().Stream("mi");
    others_ = space().Encode(space().Draw(Sobol(kFixedOthers, space().dimension(), rng.Bits()), rng));
    for (const Block& block : posterior().blocks()) {
      factors_.push_back(JitteredCholesky(Noisy(block.outputs[0], others_)));
    }
  }

  void Start(const Matrix& candidates) override {
    ViewScore::Start(candidates);
    const Matrix x = space().Encode(candidates);
    const Index groups = (x.rows() + kLargestGroup - 1) / kLargestGroup;
    precision_ = Matrix::Zero(x.rows(), posterior().outputs());
    for (Index b = 0; b < std::ssize(posterior().blocks()); ++b) {
      const Indices& outputs = posterior().blocks()[b].outputs;
      Vector precision(x.rows());
      work().ForBlocks(x.rows(), (x.rows() + groups - 1) / groups, [&](Index first, Index count) {
        precision.segment(first, count) = Precision(b, x.middleRows(first, count));
      });
      // A block's outputs share one covariance, up to a factor.
      const auto prior = [&](Index k) { return posterior().PriorCovariance(k, x.row(0), x.row(0))(0, 0); };
      const double leading = prior(outputs[0]);
      for (const Index k : outputs) precision_.col(k) = precision * (leading / prior(k));
    }
  }

  Vector Values() const override {
    const Indices known = step().Known();
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(precision_.rows());
    for (const Index k : known) sum += PredictiveVariance(k) * precision_.col(k).array();
    return sum / std::ssize(known);
  }

 private:
  // The cost is cubic, so a longer list is scored in groups.
  static constexpr Index kLargestGroup = 1'024;
  // A search has no list of other candidates, and needs values that do not depend on one.
  static constexpr Index kFixedOthers = 256;

  // The prior covariance, with noise as large as the signal.
  Matrix Noisy(Index output, const Matrix& x) const {
    Matrix covariance = posterior().PriorCovariance(output, x, x);
    const bool polynomial = campaign().strategy.custom().surrogate().has_polynomial_chaos();
    covariance.diagonal().array() +=
        polynomial ? std::pow(posterior().scale()[output], 2) : covariance.diagonal().mean();
    return covariance;
  }

  // One over each point's variance given the others.
  Vector Precision(Index block, const Matrix& x) const {
    const Index output = posterior().blocks()[block].outputs[0];
    if (others_.rows() == 0) {
      Matrix lower = JitteredCholesky(Noisy(output, x));
      InvertLower(lower);
      return lower.colwise().squaredNorm();
    }
    const Matrix explained = SolveLower(factors_[block], posterior().PriorCovariance(output, others_, x));
    return (Noisy(output, x).diagonal() - explained.colwise().squaredNorm().transpose()).cwiseInverse();
  }

  Matrix others_;
  std::vector<Matrix> factors_;  // of `others_`, for each block
  Matrix precision_;
};

}  // namespace

std::unique_ptr<Score> MakeVariance(const Step& step) { return std::make_unique<Alm>(step); }
std::unique_ptr<Score> MakeEntropy(const Step& step) { return std::make_unique<Entropy>(step); }
std::unique_ptr<Score> MakeEigf(const Step& step) { return std::make_unique<Eigf>(step); }
std::unique_ptr<Score> MakeMi(const Step& step) { return std::make_unique<Mice>(step); }

}  // namespace sonde
