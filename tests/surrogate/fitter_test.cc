#include "surrogate/fixtures.h"
#include "surrogate/view.h"

namespace sonde::test {
namespace {

constexpr char kSingle[] = R"({"gaussian_process": {}})";

// One memory keeps its cache and is read at every result; the other has several threads and loses its cache.
void ExpectReproducible(const Data& data, Index first, Index stride, const std::string& surrogate) {
  ThreadPool pool(3);
  const Work threaded(&pool, nullptr);
  const Matrix at = Sobol(5, 2, 8);
  Memory warm, cold;
  for (Index n = first; n <= data.x.rows(); n += stride) {
    warm.Fit(Slice(data, 0, n - 1), surrogate, /*write=*/false);
    const Prediction kept = warm.Fit(Slice(data, 0, n), surrogate)->Predict(at, Work());
    for (int again = 0; again < 2; ++again) {  // before and after its checkpoint is stored
      cold.cache = std::make_unique<ModelCache>();
      const Prediction rebuilt = cold.Fit(Slice(data, 0, n), surrogate, true, threaded)->Predict(at, threaded);
      ASSERT_EQ(kept.mean, rebuilt.mean) << n;
      ASSERT_EQ(kept.variance, rebuilt.variance) << n;
    }
  }
}

TEST(Fitter, CachesAndThreadsChangeNoBit) { ExpectReproducible(Sample(Waves, 36, 2, 0.05), 2, 1, "{}"); }

TEST(Fitter, BackgroundTunesChangeNoBit) { ExpectReproducible(Sample(Waves, 1135, 2, 0.05), 1090, 15, kSingle); }

TEST(Fitter, AnAmendedResultLeavesNoTrace) {
  const Data data = Sample(Waves, 25, 2, 0.05);
  Data typo = data;
  typo.y(3) *= 100;
  Memory amended;
  amended.Fit(typo);
  EXPECT_EQ(amended.Fit(data)->Mean(data.x, Work()), Memory().Fit(data)->Mean(data.x, Work()));
}

TEST(Fitter, ErrorKeepsFallingWhereTheApproximationTakesOver) {
  const Function ripples = [](const RowVector& x) { return std::sin(30 * x[0] * x[1]) + std::abs(x[0] - 0.4); };
  const Data data = Sample(ripples, 5000, 2, 0.05);
  const auto error = [&](Index n) { return Error(*Memory().Fit(Slice(data, 0, n), kSingle), ripples); };
  const double exact = error(2050);
  EXPECT_LT(error(2200), 1.05 * exact);
  EXPECT_LT(error(5000), 0.85 * exact);
}

TEST(Fitter, AGlitchInALongScanSparesTheRest) {
  Data data = Sample(Waves, 1300, 2, 0.02);
  const double clean = Error(*Memory().Fit(data, kSingle), Waves);
  data.y(600) += 70;  // a hundred times the response's spread
  const auto posterior = Memory().Fit(data, kSingle);
  EXPECT_LT(Error(*posterior, Waves), 1.2 * clean);
  EXPECT_NEAR(posterior->LeaveOneOut().mean(600), Waves(data.x.row(600)), 0.02);
}

TEST(Fitter, LopsidedNoiseDoesNotSpoilTheMean) {
  // One run in five gives a tenth of the usual value, so the mean is 0.82 of that.
  const Function mean = [](const RowVector& x) { return 0.02 + x[0] * x[0] * (1 + std::sin(5 * x[1]) / 2); };
  for (int seed = 0; seed < 3; ++seed) {
    const Data once = Sample(mean, 100, 2, 0, seed);
    Data data{once.x.replicate(3, 1), once.y.replicate(3, 1) / 0.82};
    Rng rng(seed);
    for (double& y : data.y.col(0)) y = y * (rng.Uniform() < 0.2 ? 0.1 : 1) + 0.002 * rng.Normal();
    EXPECT_LT(Error(*Memory().Fit(data), mean), 0.08) << seed;  // the usual value is 0.11 away
  }
}

TEST(Fitter, APassOrFailResponseIsReproduced) {
  for (int seed = 0; seed < 8; ++seed) {
    const Data data = Sample([](const RowVector& x) { return x.sum() < 1.3; }, 40, 2, seed % 2 * 0.01, seed);
    EXPECT_LT((Memory().Fit(data)->Mean(data.x, Work()) - data.y).cwiseAbs().maxCoeff(), 0.25) << seed;
  }
}

TEST(Fitter, AHitOnABaselineIsNotWild) {
  for (const double noise : {0.0, 1e-6}) {
    Data data = Sample([](const RowVector&) { return 0.0; }, 30, 2, noise);
    data.y(7) = 1;
    EXPECT_EQ(Memory().Fit(data)->blocks()[0].rows.size(), 30);
    data.y(7) = 1e50;
    EXPECT_LT(Memory().Fit(data)->Mean(data.x, Work()).cwiseAbs().maxCoeff(), 1e-5);
  }
}

TEST(Fitter, AValueThatANeighbourConfirmsIsNotWild) {
  Data data = Sample(Waves, 30, 2, 0.01);
  data.y(7) = 1e6;
  data.y(8) = 0.9e6;
  EXPECT_EQ(Memory().Fit(data)->blocks()[0].rows.size(), 28);
  data.x.row(8) = data.x.row(7).array() + 0.01;
  EXPECT_GT(Memory().Fit(data)->Mean(data.x.row(7), Work())(0), 5e5);
}

TEST(Fitter, ScatteredGapsLeaveEveryOutputPredicted) {
  Data data = Sample(Waves, 30, 2, 0);
  data.y = data.y.replicate(1, 20).eval();
  data.y.diagonal().setConstant(kAbsent);
  const auto posterior = Memory().Fit(data);
  const Data truth = Sample(Waves, 10, 2, 0, 4);
  const Work work;
  const View view(*posterior, truth.x, data.x, Matrix(0, 2), work);
  EXPECT_TRUE(view.candidates().mean.isApprox(truth.y.replicate(1, 20), 0.05));
  EXPECT_EQ(view.Covariance(19), posterior->Covariance(19, truth.x, data.x));
}

TEST(Fitter, TheLargestDoubleLeavesEverythingFinite) {
  for (const Index rows : {1, 3, 12}) {
    Data data = Sample(Waves, rows, 2, 0.01);
    data.y.topRows((rows + 1) / 2).setConstant(std::numeric_limits<double>::lowest());
    const auto posterior = Memory().Fit(data);
    const Prediction prediction = posterior->Predict(Sobol(8, 2, 1), Work());
    EXPECT_TRUE(prediction.mean.allFinite() && prediction.variance.allFinite() && posterior->noise().allFinite());
  }
}

TEST(Ensemble, FindsStructureThatOneProcessMisses) {
  struct Case {
    const char* name;
    int dimension;
    Function function;
  };
  const std::vector<Case> cases = {
      {"polynomial", 3, [](const RowVector& x) { return std::pow(2 * x[0] - 1, 5) * x[1] + x[2] * x[2]; }},
      {"additive", 4, [](const RowVector& x) { return std::sin(9 * x[0]) + std::cos(7 * x[1]) + std::sin(8 * x[2]); }},
      {"power law", 3, [](const RowVector& x) { return std::pow(0.2 + x[0], 3) / (0.1 + x[1]) * (1 + x[2]); }},
      {"front", 2, [](const RowVector& x) { return std::tanh(15 * (x[0] + 0.6 * x[1] - 0.8)); }},
      {"peak", 2, [](const RowVector& x) { return x[0] + std::exp(-60 * (x.array() - 0.6).square().sum()); }},
  };
  for (const auto& [name, dimension, function] : cases) {
    const Data data = Sample(function, 64, dimension, 0.002);
    EXPECT_LT(Error(*Memory().Fit(data), function), 0.6 * Error(*Memory().Fit(data, kSingle), function)) << name;
  }
}

TEST(Ensemble, SharedKernelsKeepEachOutputsOwnScale) {
  Data data = Sample(Waves, 40, 2, 0);
  const Vector factors = Vector::LinSpaced(30, -1e3, 2e3);
  data.y = data.y * factors.transpose();
  data.y(5, 29) = kAbsent;
  const auto posterior = Memory().Fit(data);
  EXPECT_EQ(posterior->blocks().size(), 2);
  const Data truth = Sample(Waves, 20, 2, 0, 4);
  const Prediction prediction = posterior->Predict(truth.x, Work(), {0, 28, 29});
  EXPECT_TRUE(prediction.mean.isApprox(truth.y * factors({0, 28, 29}).transpose(), 0.01));
  EXPECT_TRUE(prediction.variance.col(1).isApprox(prediction.variance.col(0) * std::pow(factors[28] / 1e3, 2), 1e-3));
}

}  // namespace
}  // namespace sonde::test
