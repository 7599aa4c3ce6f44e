// Scores that estimate the surrogate's error with further models. Picks do not change them, so they keep a batch's
// picks well apart.
#include <array>
#include <string>

#include "numeric/selection.h"
#include "strategy/score.h"

namespace sonde {
namespace {

using Process = v1::Surrogate::GaussianProcess;

// A smooth model of the size of the leave-one-out errors.
class Loocv : public Score {
 public:
  explicit Loocv(const Step& step) : Score(step) {
    const Indices rows = Thinned(posterior().data().x.rows(), kMostRows);
    auto errors = std::make_shared<Data>();
    errors->x = Rows(posterior().data().x, rows);
    errors->y = Rows(LeaveOneOutErrors(posterior()), rows);
    Process options;
    options.add_kernels(Process::RBF);
    options.set_shared_length_scale(true);
    model_ = FitProcess(campaign(), "loocv", options, std::move(errors));
  }

  void Start(const Matrix& candidates) override {
    values_ = model_->Mean(space().Encode(candidates), work()).cwiseMax(0);
  }
  Vector Values() const override { return values_; }
  double spacing() const override { return 0.5; }

 private:
  // Every error changes with each result, so this model is tuned afresh in each step.
  static constexpr Index kMostRows = 512;

  std::shared_ptr<const Posterior> model_;
  Vector values_;
};

// The ten kernels of the BHEEM paper's section 4.1, each a product of one or two.
constexpr Process::Kernel kAlone = Process::KERNEL_UNSPECIFIED;
constexpr std::array<std::array<Process::Kernel, 2>, 10> kCommittee = {{
    {Process::RBF, kAlone},
    {Process::MATERN_1_2, kAlone},
    {Process::MATERN_3_2, kAlone},
    {Process::MATERN_5_2, kAlone},
    {Process::RATIONAL_QUADRATIC, kAlone},
    {Process::DOT_PRODUCT, kAlone},
    {Process::RBF, Process::MATERN_3_2},
    {Process::RBF, Process::MATERN_5_2},
    {Process::MATERN_1_2, Process::MATERN_3_2},
    {Process::MATERN_1_2, Process::MATERN_5_2},
}};

// Query by committee: the widest gap between two members' means, averaged over the outputs.
class Qbc : public Score {
 public:
  explicit Qbc(const Step& step) : Score(step) {
    work().ForEach(kCommittee.size(), [&](Index m) {
      Process options;
      for (const Process::Kernel kernel : kCommittee[m]) {
        if (kernel != kAlone) options.add_kernels(kernel);
      }
      options.set_shared_length_scale(true);
      options.set_maximum_likelihood(true);
      if (kCommittee[m][0] != Process::DOT_PRODUCT) options.set_signal_variance(1);
      members_[m] = FitProcess(campaign(), "committee " + std::to_string(m), options, campaign().data);
    });
  }

  void Start(const Matrix& candidates) override {
    const Matrix encoded = space().Encode(candidates);
    const Indices known = step().Known();
    std::array<Matrix, kCommittee.size()> means;
    work().ForEach(kCommittee.size(), [&](Index m) { means[m] = members_[m]->Mean(encoded, work(), known); });
    Matrix lowest = means[0];
    Matrix highest = means[0];
    for (const Matrix& mean : means) {
      lowest = lowest.cwiseMin(mean);
      highest = highest.cwiseMax(mean);
    }
    const Vector weights = posterior().scale()(known).cwiseInverse() / std::ssize(known);
    values_ = (highest - lowest) * weights;
  }
  Vector Values() const override { return values_; }
  double spacing() const override { return 0.5; }

 private:
  std::array<std::shared_ptr<const Posterior>, kCommittee.size()> members_;
  Vector values_;
};

}  // namespace

std::unique_ptr<Score> MakeLoocv(const Step& step) { return std::make_unique<Loocv>(step); }
std::unique_ptr<Score> MakeQbc(const Step& step) { return std::make_unique<Qbc>(step); }

}  // namespace sonde
