#include <Eigen/LU>

#include "support/models.h"
#include "surrogate/fixtures.h"
#include "surrogate/tuning.h"
#include "surrogate/view.h"

namespace sonde::test {
namespace {

// The textbook formulas for an RBF kernel of length 0.4, with an explicit inverse.
struct Dense {
  static Matrix Rbf(const Matrix& a, const Matrix& b) {
    Matrix k(a.rows(), b.rows());
    for (Index i = 0; i < a.rows(); ++i) {
      for (Index j = 0; j < b.rows(); ++j) k(i, j) = std::exp(-(a.row(i) - b.row(j)).squaredNorm() / 0.32);
    }
    return k;
  }
  Dense(const Matrix& x, double noise)
      : x(x), inverse((Rbf(x, x) + noise * Matrix::Identity(x.rows(), x.rows())).inverse()) {}
  Matrix Mean(const Matrix& at, const Matrix& y) const { return Rbf(at, x) * inverse * y; }
  Matrix Covariance(const Matrix& a, const Matrix& b) const { return Rbf(a, b) - Rbf(a, x) * inverse * Rbf(x, b); }

  Matrix x;
  Matrix inverse;
};

double Gap(const Matrix& a, const Matrix& b) { return (a - b).cwiseAbs().maxCoeff(); }

TEST(Process, MatchesTheDenseFormulas) {
  const Data data = Sample(Waves, 40, 2, 0.1);
  const Matrix at = Sobol(9, 2, 5);
  const auto posterior = FixedRbf(data.x, data.y, 0.4, 0.01);
  const Dense dense(data.x, 0.01);
  const Prediction prediction = posterior->Predict(at, Work());
  EXPECT_LT(Gap(prediction.mean, dense.Mean(at, data.y)), 1e-8);
  EXPECT_LT(Gap(posterior->Mean(at, Work()), prediction.mean), 1e-12);
  EXPECT_LT(Gap(prediction.variance, dense.Covariance(at, at).diagonal()), 1e-9);
  EXPECT_LT(Gap(posterior->Covariance(0, at, data.x), dense.Covariance(at, data.x)), 1e-9);

  const Dense others(data.x.topRows(39), 0.01);
  const Matrix last = data.x.bottomRows(1);
  const Prediction left_out = posterior->LeaveOneOut();
  EXPECT_NEAR(left_out.mean(39), others.Mean(last, data.y.topRows(39))(0), 1e-8);
  EXPECT_NEAR(left_out.variance(39), others.Covariance(last, last)(0) + 0.01, 1e-9);
}

TEST(Process, MatchesAWorkedExample) {
  const Matrix x = Eigen::Vector2d(0, 1);
  const auto posterior = FixedRbf(x, x, 0.5, 0);
  EXPECT_LT(
      Gap(posterior->Mean(Eigen::Vector3d(0.25, 0.6, 0.9), Work()), Eigen::Vector3d(0.209048, 0.672593, 0.971204)),
      1e-6);
  EXPECT_LT(Gap(x - posterior->LeaveOneOut().mean, Eigen::Vector2d(-0.135335, 1)), 1e-6);
  const auto& member = dynamic_cast<const GaussianMember&>(*posterior->blocks()[0].parts[0].member);
  EXPECT_NEAR(member.log_likelihood() - std::log(2 * M_PI), -2.337963, 1e-6);
}

TEST(View, PendingTrialsAndPicksActAsResults) {
  const Data data = Sample(Waves, 15, 2, 0.1);
  const Matrix candidates = Sobol(300, 2, 1);
  const Matrix reference = Sobol(20, 2, 2);
  const Matrix pending = Sobol(3, 2, 3);
  const auto posterior = FixedRbf(data.x, data.y, 0.4, 0.01);
  const Work work;
  View view(*posterior, candidates, reference, pending, work);
  view.Condition(7);
  view.Condition(280);

  const Dense dense(Stack(Stack(data.x, pending), Rows(candidates, {7, 280})), 0.01);
  const Matrix cross = dense.Covariance(candidates, reference);
  const Matrix among = dense.Covariance(candidates, candidates);
  EXPECT_LT(Gap(view.candidates().mean, posterior->Mean(candidates, work)), 1e-12);
  EXPECT_LT(Gap(view.candidates().variance, among.diagonal()), 1e-8);
  EXPECT_LT(Gap(view.Covariance(0), cross), 1e-8);
  EXPECT_LT(Gap(view.Covariance(0, 290), among.col(290)), 1e-8);
  EXPECT_LT(Gap(view.VarianceReduction(), cross.array().square().rowwise().mean() / (among.diagonal().array() + 0.01)),
            1e-8);

  const auto stddevs = [&](const Dense& given) {
    return given.Covariance(reference, reference).diagonal().cwiseSqrt().eval();
  };
  const Dense measured(Stack(Stack(data.x, pending), Rows(candidates, {7, 280, 290})), 0.01);
  const Vector weights = Vector::LinSpaced(20, 0, 1);
  const Vector shares = (stddevs(dense) - stddevs(measured)).cwiseQuotient(stddevs(Dense(data.x, 0.01)));
  EXPECT_NEAR(view.StddevReduction(weights)[290], shares.dot(weights) / 20, 1e-8);
}

// Two numbers and a label, with a few error bars.
Data MixedData(Index rows) {
  Data data = Sample(Waves, rows, 3, 0.05);
  data.x.col(2) = (3 * data.x.col(2)).array().floor();
  data.y += 0.3 * data.x.col(2);
  data.stddev = Matrix::Constant(rows, 1, kAbsent);
  data.stddev.topRows(3).setConstant(0.1);
  return data;
}

std::vector<std::shared_ptr<const Model>> EveryModel() {
  auto models = ModelsFor(Json(R"({"ensemble": {}})"), {0, 0, 3}, 1);
  for (const char* options : {R"("kernels": ["RATIONAL_QUADRATIC"])", R"("kernels": ["DOT_PRODUCT", "MATERN_1_2"])",
                              R"("kernels": ["RBF", "MATERN_3_2"], "shared_length_scale": true)"}) {
    models.push_back(ModelsFor(Json(R"({"gaussian_process": {$0}})", options), {0, 0, 3}, 1)[0]);
  }
  return models;
}

TEST(Likelihood, GradientsMatchFiniteDifferences) {
  const Data data = MixedData(35);
  const Span span{data.y.minCoeff(), data.y.maxCoeff()};
  Rng rng(3);
  for (const auto& model : EveryModel()) {
    const Index size = model->priors.size();
    const Vector theta = PriorMeans(*model) + 0.2 * rng.Normal(size, 1);
    Vector gradient = Vector::Zero(size);
    Vector unused = gradient;
    ASSERT_TRUE(std::isfinite(NegativeLogLikelihood(*model, theta, data, span, gradient)));
    for (Index i = 0; i < size; ++i) {
      const Vector step = 1e-5 * Vector::Unit(size, i);
      const double slope = (NegativeLogLikelihood(*model, theta + step, data, span, unused) -
                            NegativeLogLikelihood(*model, theta - step, data, span, unused)) /
                           2e-5;
      EXPECT_NEAR(gradient[i], slope, 1e-5 * (1 + std::abs(slope))) << model->name << " " << i;
    }
  }
}

TEST(Process, UpdatesMatchARefit) {
  const Data data = MixedData(40);
  const Span span{data.y.minCoeff(), data.y.maxCoeff()};
  const Matrix at = MixedData(50).x.bottomRows(10);
  for (const auto& model : EveryModel()) {
    SCOPED_TRACE(model->name);
    const Vector theta = PriorMeans(*model).array() + 0.1;
    const GaussianMember refit(*model, theta, data, span, Work());
    const auto updated =
        GaussianMember(*model, theta, Slice(data, 0, 30), span, Work()).Extend(Slice(data, 30, 10), Work());
    EXPECT_LT(Gap(updated->Project(at).mean, refit.Project(at).mean), 1e-8);
    EXPECT_LT(Gap(updated->Project(at).variance, refit.Project(at).variance), 1e-8);
    EXPECT_LT(Gap(updated->LeaveOneOut().mean, refit.LeaveOneOut().mean), 1e-8);
    EXPECT_NEAR(updated->log_likelihood(), refit.log_likelihood(), 1e-6);
    const auto projection = refit.Project(at);
    EXPECT_LT(Gap(refit.Covariance(projection, projection).diagonal(), projection.variance), 1e-10);
  }
}

// With a smooth kernel the inducing points capture everything, and with one leaf the remainder does.
TEST(SparseProcess, IsExactInBothLimits) {
  const Data data = Sample(Waves, 200, 2, 0.1);
  const auto rows = [&](Index first, Index count) {
    return Observations{data.x.middleRows(first, count), data.y.middleRows(first, count),
                        Vector::Constant(count, 0.01)};
  };
  const Matrix at = Sobol(40, 2, 7);
  struct Case {
    const char* kernel;
    Index inducing, leaf_rows;
  };
  for (const auto& [kernel, inducing, leaf_rows] : {Case{"RBF", 100, 10}, Case{"MATERN_1_2", 5, 150}}) {
    SCOPED_TRACE(kernel);
    const auto model = ModelsFor(Json(R"({"gaussian_process": {"kernels": ["$0"]}})", kernel), {0, 0}, 1)[0];
    const Covariances covariances{model->kernel, PriorMeans(*model)};
    const auto exact = ExactProcess(covariances, rows(0, 200));
    const auto start = SparseProcess(covariances, rows(0, 90), {0, 0}, inducing, leaf_rows, Work());
    const auto sparse = start->Extend(rows(90, 110), Work());  // small leaves split on the way
    const auto want = exact->Project(at);
    const auto got = sparse->Project(at);
    EXPECT_LT(Gap(got.mean, want.mean), 1e-4);
    EXPECT_LT(Gap(sparse->Mean(at), got.mean), 1e-8);
    EXPECT_LT(Gap(got.variance, want.variance), 1e-5);
    EXPECT_LT(Gap(sparse->Covariance(got, got), exact->Covariance(want, want)), 1e-5);
    EXPECT_LT(Gap(sparse->LeaveOneOut().residual, exact->LeaveOneOut().residual), 1e-4);
    EXPECT_NEAR(sparse->misfit()[0], exact->misfit()[0], 1e-2);
    EXPECT_NEAR(sparse->log_determinant(), exact->log_determinant(), 1e-2);
    EXPECT_EQ(start->Extend(rows(90, 50), Work())->Extend(rows(140, 60), Work())->Mean(at), sparse->Mean(at));
  }
}

}  // namespace
}  // namespace sonde::test
