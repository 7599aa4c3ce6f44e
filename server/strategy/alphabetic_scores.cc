// D-, A- and K-optimality of the information matrix G = ΨᵀΨ once a candidate's basis values ψ join it.
//
// With G = UΛUᵀ and t = Uᵀψ, each takes time in proportion to the number of terms.
#include <algorithm>
#include <cmath>

#include "numeric/linalg.h"
#include "strategy/score.h"

namespace sonde {
namespace {

// The eigenvalue of Λ + ttᵀ between `low` and `high`, where 1 + Σ t²/(Λ - λ) rises through 0. If it has no root
// there, the eigenvalue has stayed at an end, and bisection finds that too.
double SecularRoot(const Eigen::ArrayXd& lambda, const Eigen::ArrayXd& t2, double low, double high) {
  while (high - low > 1e-10 * high) {
    const double middle = 0.5 * (low + high);
    (1 + (t2 / (lambda - middle)).sum() > 0 ? high : low) = middle;
  }
  return low;
}

double ConditionNumber(const Eigen::ArrayXd& lambda, const Eigen::ArrayXd& t2) {
  const Index last = lambda.size() - 1;
  if (last == 0) return 1;
  return SecularRoot(lambda, t2, lambda[last], lambda[last] + t2.sum()) / SecularRoot(lambda, t2, lambda[0], lambda[1]);
}

Index WorstFitted(const Step& step) {
  const Indices known = step.Known();
  if (known.size() == 1) return known[0];
  const Posterior& posterior = step.posterior;
  const Matrix errors = ScaledResiduals(posterior, posterior.data().y, posterior.LeaveOneOut().mean);
  return std::ranges::max(known, {}, [&](Index k) {
    const Indices& rows = posterior.block_of(k).rows;
    return errors.col(k)(rows).squaredNorm() / std::ssize(rows);
  });
}

class Alphabetic : public Score {
 public:
  Alphabetic(const v1::Score& options, const Step& step)
      : Score(step), kind_(options.kind_case()), output_(WorstFitted(step)) {
    const Matrix measured = Rows(posterior().data().x, posterior().block_of(output_).rows);
    initial_ = Gram(posterior().Basis(output_, Stack(measured, space().Encode(step.pending))));
  }

  void Start(const Matrix& candidates) override {
    basis_ = posterior().Basis(output_, space().Encode(candidates));
    information_ = initial_;
  }

  void Pick(Index candidate) override { information_ += basis_.row(candidate).transpose() * basis_.row(candidate); }

  Vector Values() const override {
    const Eigensystem system = SymmetricEigensystem(information_);
    const Eigen::ArrayXd lambda = system.values.array().max(1e-10 * system.values.mean());
    const Matrix t = system.vectors.transpose() * basis_.transpose();
    Vector values(basis_.rows());
    work().ForBlocks(values.size(), 128, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) values[i] = Value(lambda, t.col(i).array().square());
    });
    return values;
  }

 private:
  double Value(const Eigen::ArrayXd& lambda, const Eigen::ArrayXd& t2) const {
    if (kind_ == v1::Score::kKOptimal) return -ConditionNumber(lambda, t2);
    const double growth = 1 + (t2 / lambda).sum();  // of the determinant
    if (kind_ == v1::Score::kDOptimal) return growth;
    return (t2 / lambda.square()).sum() / growth - lambda.inverse().sum();
  }

  v1::Score::KindCase kind_;
  Index output_;
  Matrix initial_;
  Matrix information_;
  Matrix basis_;
};

}  // namespace

std::unique_ptr<Score> MakeAlphabetic(const v1::Score& options, const Step& step) {
  return std::make_unique<Alphabetic>(options, step);
}

}  // namespace sonde
