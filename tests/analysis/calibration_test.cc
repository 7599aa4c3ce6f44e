#include "analysis/study.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;

std::string Observed(double value, double stddev) {
  return absl::Substitute(R"({"name": "y", "observed": {"value": $0, "stddev": $1}})", value, stddev);
}

TEST(Calibration, MatchesTheConjugateNormal) {
  v1::SessionSpec spec = Alike(1, R"("continuous": {}, "distribution": {"normal": {"mean": 0, "stddev": 1}})");
  *spec.add_responses() = Json("$0", Observed(1, 1));
  Study study(spec, kChaos);
  study.Run(12, [](const Values& x) { return x; });
  const auto reply =
      Ok(Calibrate(study.campaign(), Json(R"({"sample_count": 50000, "ignore_surrogate_variance": true})")));
  EXPECT_EQ(reply.samples().columns(0).numbers_size(), 50000);
  EXPECT_NEAR(reply.marginals(0).mean(), 0.5, 0.01);
  EXPECT_NEAR(reply.marginals(0).stddev(), std::sqrt(0.5), 0.01);
  EXPECT_NEAR(reply.marginals(0).upper(), 0.5 + 1.96 * std::sqrt(0.5), 0.03);
  EXPECT_NEAR(reply.log_evidence(), -1.515512, 0.02);
  EXPECT_NEAR(reply.kl_divergence(), 0.221574, 0.02);
  EXPECT_TRUE(reply.reliable()) << reply.reliability();
}

// y = x² on [-1, 1] under a tilted prior: the modes at ±0.5 have the prior's odds, 3 to 1.
TEST(Calibration, WeighsTwoNarrowModes) {
  v1::SessionSpec spec = Box(1, -1, 1, Observed(0.25, 1e-3));
  *spec.mutable_parameters(0)->mutable_distribution() = Json(R"({"beta": {"alpha": 2, "beta": 1}})");
  Study study(spec, kChaos);
  study.Run(20, [](const Values& x) { return Values{x[0] * x[0]}; });
  const auto reply = Ok(Calibrate(study.campaign(), {}));
  EXPECT_NEAR(reply.marginals(0).mean(), 0.25, 0.04);
  EXPECT_NEAR(reply.log_evidence(), 0, 0.1);

  Rng rng(1);
  const Matrix quick = DrawCalibrated(study.campaign(), *study.campaign().Fit(), 400, rng);
  EXPECT_EQ(quick.rows(), 400);
  EXPECT_NEAR(quick.mean(), 0.25, 0.12);
  EXPECT_LT((quick.array().abs() - 0.5).abs().maxCoeff(), 0.01);
}

TEST(Calibration, FollowsACurvedRidge) {
  Study study(Box(2, 0, 1, Observed(0.25, 0.002)), kChaos);
  study.Run(30, [](const Values& x) { return Values{x[0] * x[1]}; });
  const auto reply = Ok(Calibrate(study.campaign(), {}));
  EXPECT_NEAR(reply.marginals(0).mean(), 0.75 / std::log(4), 0.02);  // the density is 1/x on [0.25, 1]
  EXPECT_NEAR(reply.log_evidence(), std::log(std::log(4)), 0.15);
  EXPECT_LT(reply.marginals(0).correlations(1), -0.9);
  EXPECT_GT(reply.effective_samples(), 1000);
}

TEST(Calibration, StaysWithinConstraints) {
  for (const char* total : {R"("max": 1)", R"("min": 1, "max": 1)"}) {
    v1::SessionSpec spec = Alike(3, R"("continuous": {"min": 0, "max": 1})", total);
    *spec.add_responses() = Json(R"({"name": "y", "axis": {"values": [0, 1]},
                                     "observed": {"series": {"values": [0.2, 0.7]}, "stddev": 0.001}})");
    Study study(spec, kChaos);
    study.Run(30, [](const Values& x) { return Values{x[0], x[0] + x[1]}; });
    const auto reply = Ok(Calibrate(study.campaign(), {}));
    EXPECT_TRUE(reply.reliable()) << reply.reliability();
    EXPECT_NEAR(reply.marginals(1).mean(), 0.5, 2e-4);
    EXPECT_NEAR(reply.marginals(1).stddev(), 0.001414, 2e-4);
    EXPECT_NEAR(reply.marginals(2).mean(), spec.constraints(0).has_min() ? 0.3 : 0.15, 0.01);
    const auto& columns = reply.samples().columns();
    for (int i = 0; i < columns[0].numbers_size(); ++i) {
      ASSERT_EQ(Fault(spec, {columns[0].numbers(i), columns[1].numbers(i), columns[2].numbers(i)}), "");
    }
  }
}

// Eight parameters shape a curve of 200 values, each nonlinearly or through a product with another.
Values Spectrum(const Values& x) {
  Values curve(200);
  for (int i = 0; i < 200; ++i) {
    const double t = i / 199.0;
    curve[i] = (1 + x[0]) * std::exp(-(1 + 0.5 * x[1]) * t) + x[2] * std::sin(9 * t + 0.3 * x[3]) +
               x[3] * std::cos(14 * t) + x[4] * (1 + x[5] * t) * std::sin(21 * t) + x[6] * x[6] * std::cos(30 * t) +
               x[7] * t * t;
  }
  return curve;
}

// Random-walk Metropolis on the true model, with steps along differences of its own past.
Matrix ReferenceChain(const Values& observed, double stddev, const Values& start) {
  const auto log_density = [&](const Values& x) {
    if (std::ranges::any_of(x, [](double value) { return value < 0 || value > 1; })) return -kInfinity;
    const Values curve = Spectrum(x);
    double sum = 0;
    for (int i = 0; i < 200; ++i) sum -= 0.5 * (curve[i] - observed[i]) * (curve[i] - observed[i]) / stddev / stddev;
    return sum;
  };
  constexpr int kBurn = 10'000;
  constexpr int kSteps = 50'000;
  Rng rng(9);
  std::vector<Values> chain = {start};
  double current = log_density(start);
  while (chain.size() < kSteps) {
    const Index past = std::min<Index>(std::ssize(chain), kBurn);
    const Values a = chain[rng.Below(past)];
    const Values b = chain[rng.Below(past)];
    Values next = chain.back();
    for (int j = 0; j < 8; ++j) next[j] += 0.6 * (a[j] - b[j]) + 0.002 * rng.Normal();
    const double proposed = log_density(next);
    const bool accepted = std::log(rng.Uniform()) < proposed - current;
    if (accepted) current = proposed;
    chain.push_back(accepted ? next : chain.back());
  }
  Matrix kept(kSteps - kBurn, 8);
  for (Index i = 0; i < kept.rows(); ++i) kept.row(i) = RowVector::Map(chain[kBurn + i].data(), 8);
  return kept;
}

TEST(Calibration, AgreesWithMcmcOnEightInputsAndTwoHundredObservations) {
  const Values truth = {0.3, 0.6, 0.7, 0.4, 0.8, 0.5, 0.6, 0.2};
  Values observed = Spectrum(truth);
  Rng rng(8);
  v1::SessionSpec spec = Box(8, 0, 1, R"({"name": "y", "observed": {"stddev": 0.05}})");
  for (int i = 0; i < 200; ++i) {
    observed[i] += 0.05 * rng.Normal();
    spec.mutable_responses(0)->mutable_axis()->add_values(i);
    spec.mutable_responses(0)->mutable_observed()->mutable_series()->add_values(observed[i]);
  }
  const Matrix chain = ReferenceChain(observed, 0.05, truth);
  for (const char* surrogate : {kChaos, kEnsemble}) {
    const auto reply = Ok(Calibrate(Study(spec, surrogate).Run(120, Spectrum).campaign(), {}));
    EXPECT_TRUE(reply.reliable()) << reply.reliability();
    EXPECT_GT(reply.effective_samples(), 1000);
    for (int j = 0; j < 8; ++j) {
      const double mean = chain.col(j).mean();
      const double stddev = std::sqrt((chain.col(j).array() - mean).square().mean());
      EXPECT_NEAR(reply.marginals(j).mean(), mean, 0.2 * stddev) << surrogate << j;
      EXPECT_NEAR(reply.marginals(j).stddev(), stddev, 0.12 * stddev) << surrogate << j;
    }
  }
}

TEST(Calibration, SaysWhyItIsNotReliable) {
  const Simulator wave = [](const Values& x) { return Values{std::sin(9 * x[0])}; };
  const auto early = Ok(Calibrate(Study(Box(1, 0, 1, Observed(0.5, 0.01)), kProcess).Run(4, wave).campaign(), {}));
  EXPECT_FALSE(early.reliable());
  EXPECT_THAT(early.reliability(), HasSubstr("run more trials"));

  const auto beyond = Ok(Calibrate(Study(Box(1, 0, 1, Observed(1000, 1)), kProcess).Run(25, wave).campaign(), {}));
  EXPECT_FALSE(beyond.reliable());
  EXPECT_THAT(beyond.reliability(), HasSubstr("No setting explains"));
  EXPECT_NEAR(beyond.log_evidence(), -0.5 * 999 * 999, 30);
}

TEST(Calibration, RefusesWhatItCannotDo) {
  EXPECT_THAT(Calibrate(Study(Box(1, 0, 1), kChaos).campaign(), {}).status(),
              IsError(absl::StatusCode::kFailedPrecondition, "`observed`"));
  EXPECT_EQ(ReasonOf(Calibrate(Study(Box(1, 0, 1), kChaos).campaign(), Json(R"({"sample_count": 100001})")).status()),
            "LIMIT_EXCEEDED");
}

}  // namespace
}  // namespace sonde::test
