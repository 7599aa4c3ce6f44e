// Scores that look only at where the runs lie, and at their values.
#include <algorithm>
#include <cmath>

#include "strategy/nearest.h"
#include "strategy/score.h"

namespace sonde {
namespace {

class RandomScore : public Score {
 public:
  explicit RandomScore(const Step& step) : Score(step), rng_(step.campaign.Stream("random score")) {}
  void Start(const Matrix& candidates) override { values_ = rng_.Uniform(candidates.rows(), 1); }
  Vector Values() const override { return values_; }
  double spacing() const override { return 0; }

 private:
  Rng rng_;
  Vector values_;
};

// A score that follows each candidate's nearest run.
class NearestScore : public Score {
 public:
  explicit NearestScore(const Step& step) : Score(step), runs_(space().Quantiles(step.Runs())) {}

  void Start(const Matrix& candidates) override {
    nearest_ = std::make_unique<Nearest>(space(), space().Quantiles(candidates), work());
    Reset();
    AddRuns(runs_);
  }
  void Pick(Index candidate) override { AddRuns(nearest_->points().row(candidate)); }

 protected:
  virtual void Reset() = 0;
  virtual void AddRuns(const Matrix& runs) { nearest_->Add(runs); }
  const Nearest& nearest() const { return *nearest_; }
  const Matrix& runs() const { return runs_; }

 private:
  Matrix runs_;
  std::unique_ptr<Nearest> nearest_;
};

// The intersite-plus-projected distance of Crombecq et al. (2011).
class SpaceFilling : public NearestScore {
 public:
  using NearestScore::NearestScore;

  Vector Values() const override {
    const double points = nearest().runs() + 1;
    const double intersite = std::pow(points, 1.0 / space().dimension()) - 1;
    return 0.5 * (intersite * nearest().squared_distance().cwiseSqrt() + points * projected_);
  }

 private:
  void Reset() override {
    const bool any_number = std::ranges::count(space().label_counts(), 0) > 0;
    projected_ = Vector::Constant(nearest().points().rows(), any_number ? 1 : 0);
  }

  // Labels must repeat, so only numbers count toward the least gap along any axis.
  void AddRuns(const Matrix& runs) override {
    NearestScore::AddRuns(runs);
    for (Index j = 0; j < runs.cols(); ++j) {
      if (space().label_counts()[j] > 0) continue;
      std::vector<double> axis(runs.col(j).begin(), runs.col(j).end());
      std::ranges::sort(axis);
      for (Index i = 0; i < projected_.size(); ++i) {
        const double u = nearest().points()(i, j);
        const auto above = std::ranges::lower_bound(axis, u);
        if (above != axis.end()) projected_[i] = std::min(projected_[i], *above - u);
        if (above != axis.begin()) projected_[i] = std::min(projected_[i], u - *(above - 1));
      }
    }
  }

  Vector projected_;
};

// The share of draws from the input distribution that have the same nearest run as the candidate.
class VoronoiMass : public NearestScore {
 public:
  explicit VoronoiMass(const Step& step) : NearestScore(step), initial_(space(), Draws(), work()) {
    initial_.Add(runs());
  }

  void Pick(Index candidate) override {
    draws_->Add(nearest().points().row(candidate));
    NearestScore::Pick(candidate);
  }

  Vector Values() const override {
    Vector mass = Vector::Zero(nearest().runs());
    for (const Index run : draws_->run()) mass[run] += 1.0 / draws_->points().rows();
    return mass(nearest().run());
  }

  double spacing() const override { return 0.5; }

 private:
  static constexpr Index kDrawsPerRun = 100;
  static constexpr Index kMostDraws = 16'384;

  Matrix Draws() const {
    Rng rng = campaign().Stream("voronoi");
    const Index count = std::min(kDrawsPerRun * runs().rows(), kMostDraws);
    return space().Quantiles(space().Draw(Sobol(count, space().dimension(), rng.Bits()), rng));
  }
  void Reset() override { draws_ = std::make_unique<Nearest>(initial_); }

  Nearest initial_;
  std::unique_ptr<Nearest> draws_;
};

// Improved greedy sampling (Wu, Lin and Huang 2019): the least product of input and output distance to a run.
class Igs : public Score {
 public:
  explicit Igs(const Step& step) : Score(step), runs_(space().Quantiles(step.Runs())), values_(ScaledRunValues(step)) {}

  void Start(const Matrix& candidates) override {
    points_ = space().Quantiles(candidates);
    means_ = ScaledMeans(step(), candidates);
    least_ = Vector::Constant(candidates.rows(), kInfinity);
    AddRuns(runs_, values_);
  }
  Vector Values() const override { return least_.cwiseSqrt(); }
  void Pick(Index candidate) override { AddRuns(points_.row(candidate), means_.row(candidate)); }

 private:
  void AddRuns(const Matrix& runs, const Matrix& values) {
    ForTiles(points_.rows(), runs.rows(), work(), [&](Index first, Index count, Index first_run, Index run_count) {
      const Matrix input =
          space().SquaredDistances(points_.middleRows(first, count), runs.middleRows(first_run, run_count));
      const Matrix means = means_.middleRows(first, count);
      const Vector norms = means.rowwise().squaredNorm();
      const Matrix products = means * values.middleRows(first_run, run_count).transpose();
      auto least = least_.segment(first, count).array();
      for (Index j = 0; j < run_count; ++j) {
        const auto output = norms.array() + values.row(first_run + j).squaredNorm() - 2 * products.col(j).array();
        least = least.min(input.col(j).array() * output.max(0));
      }
    });
  }

  Matrix runs_;
  Matrix values_;
  Matrix points_;
  Matrix means_;
  Vector least_;
};

}  // namespace

std::unique_ptr<Score> MakeRandom(const Step& step) { return std::make_unique<RandomScore>(step); }
std::unique_ptr<Score> MakeSpaceFilling(const Step& step) { return std::make_unique<SpaceFilling>(step); }
std::unique_ptr<Score> MakeVoronoi(const Step& step) { return std::make_unique<VoronoiMass>(step); }
std::unique_ptr<Score> MakeIgs(const Step& step) { return std::make_unique<Igs>(step); }

}  // namespace sonde
