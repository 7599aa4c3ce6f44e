#include "surrogate/polynomial_chaos.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "numeric/linalg.h"
#include "numeric/selection.h"
#include "surrogate/polynomial_search.h"

namespace sonde {
namespace {

using ChaosOptions = v1::Surrogate::PolynomialChaos;

constexpr unsigned kDefaultMaxDegree = 20;
constexpr unsigned kMostDegree = 30;

std::vector<double> NormsToTry(const ChaosOptions& options, const Space& space) {
  if (options.has_q_norm()) return {options.q_norm()};
  if (space.dimension() == 1) return {1};
  return {0.5, 0.75, 1};
}

int LeastDegree(const ChaosOptions& options) { return options.has_degree() ? options.degree() : 1; }
int GreatestDegree(const ChaosOptions& options) {
  return options.has_degree() ? options.degree() : options.max_degree();
}

// Each row's known variance, averaged over the columns that have one.
Vector KnownVariances(const Data& data) {
  Vector known = Vector::Constant(data.y.rows(), kAbsent);
  for (Index i = 0; i < data.stddev.rows(); ++i) {
    const Vector squares = data.stddev.row(i).cwiseAbs2();
    const auto absent = squares.array().isNaN();
    if (!absent.all()) known[i] = std::min(absent.select(0, squares).sum() / (!absent).count(), 1e100);
  }
  return known;
}

void Save(const Expansion& expansion, v1::Checkpoint::Member& state) {
  state.clear_parameters();
  state.clear_indices();
  for (const double value :
       {expansion.truncation.q_norm, expansion.noise.unknown, expansion.noise.misfit, expansion.optimism}) {
    state.add_parameters(value);
  }
  state.mutable_parameters()->Add(expansion.prior_variances.begin(), expansion.prior_variances.end());
  state.add_indices(expansion.truncation.degree);
  for (const Term& term : expansion.terms) {  // pairs of function and parameter, closed by a pair of zeros
    for (const Factor& factor : term) {
      state.add_indices(factor.function);
      state.add_indices(factor.parameter);
    }
    state.mutable_indices()->Resize(state.indices_size() + 2, 0);
  }
}

// Nothing if the state is empty or, as an imported one could be, malformed.
std::optional<Expansion> Load(const v1::Checkpoint::Member& state) {
  const auto& numbers = state.parameters();
  const auto& indices = state.indices();
  const auto positive = [](double value) { return value > 0 && std::isfinite(value); };
  if (numbers.size() < 5 || indices.empty() || indices[0] > kMostDegree || !std::ranges::all_of(numbers, positive)) {
    return std::nullopt;
  }
  Expansion expansion{.truncation = {static_cast<int>(indices[0]), numbers[0]},
                      .prior_variances = {numbers.begin() + 4, numbers.end()},
                      .noise = {numbers[1], numbers[2]},
                      .optimism = numbers[3]};
  for (int i = 1; i + 1 < indices.size(); i += 2) {
    if (indices[i] == 0) {
      expansion.terms.emplace_back();
    } else {
      expansion.terms.back().push_back({static_cast<int>(indices[i + 1]), static_cast<int>(indices[i])});
    }
  }
  expansion.terms.pop_back();
  if (expansion.terms.size() != expansion.prior_variances.size()) return std::nullopt;
  return expansion;
}

Expansion BestTruncation(const TermSearch& search, const ChaosOptions& options, const Space& space, const Work& work) {
  const std::vector<double> norms = NormsToTry(options, space);
  std::vector<Expansion> found(norms.size());
  work.ForEach(std::ssize(norms),
               [&](Index i) { found[i] = search.Climb(LeastDegree(options), GreatestDegree(options), norms[i]); });
  Expansion best = *std::ranges::min_element(found, {}, &Expansion::error);
  best.optimism = search.Optimism(best.truncation);
  return best;
}

// For results that show no variation yet: every low term is as plausible as any other.
Expansion Uninformed(const PolynomialBasis& basis) {
  auto terms = basis.Terms({.degree = 2}, 100);
  if (!terms) terms = basis.Terms({.degree = 1}, kMostTerms);
  Expansion expansion{.terms = terms.value_or(std::vector<Term>(1)), .noise = {0.01, 0.01}};
  expansion.terms.resize(std::min<std::size_t>(expansion.terms.size(), 250));
  expansion.prior_variances.resize(expansion.terms.size(), 1.0 / expansion.terms.size());
  return expansion;
}

class ChaosMember : public Member {
 public:
  ChaosMember(PolynomialBasis basis, const Expansion& expansion, const Data& data, const Vector& known, bool informed)
      : basis_(std::move(basis)),
        terms_(expansion.terms),
        prior_variances_(Vector::Map(expansion.prior_variances.data(), std::ssize(terms_))) {
    Regression fit(Basis(data.x), data.y, prior_variances_, expansion.noise.Variances(known));
    const Matrix errors = fit.freedom.cwiseInverse().asDiagonal() * fit.residuals;
    const Vector variances = fit.noise.cwiseQuotient(fit.freedom);
    column_variances_ = Vector::Ones(data.y.cols());
    if (informed && data.y.cols() > 1) {
      column_variances_ = (errors.cwiseAbs2().transpose() * variances.cwiseInverse() / errors.rows()).cwiseMax(1e-6);
    }
    left_out_ = {data.y - errors, variances * column_variances_.transpose()};
    root_ = std::sqrt(expansion.optimism) * fit.root;
    prior_variances_ *= expansion.optimism;
    coefficients_ = std::move(fit.coefficients);
    std::ranges::nth_element(fit.noise, fit.noise.begin() + (fit.noise.size() - 1) / 2);
    noise_ = fit.noise[(fit.noise.size() - 1) / 2];
  }

  Matrix Mean(const Matrix& x) const override { return Basis(x) * coefficients_; }
  Projection Project(const Matrix& x) const override {
    Projection projection{.x = x, .features = Basis(x)};
    projection.mean = projection.features * coefficients_;
    MultiplyByLowerTransposed(root_, projection.features);
    projection.variance = projection.features.rowwise().squaredNorm();
    return projection;
  }
  Matrix Covariance(const Projection& a, const Projection& b) const override {
    return a.features * b.features.transpose();
  }
  Matrix PriorCovariance(const Matrix& a, const Matrix& b) const override {
    return Matrix(Basis(a) * prior_variances_.asDiagonal()) * Basis(b).transpose();
  }
  double noise() const override { return noise_; }
  Vector column_variances() const override { return column_variances_; }
  Prediction LeaveOneOut() const override { return left_out_; }
  Matrix Basis(const Matrix& x) const final { return basis_.Evaluate(terms_, x); }
  std::size_t bytes() const override {
    return sizeof(double) * (root_.size() + coefficients_.size() + 2 * left_out_.mean.size());
  }

 private:
  PolynomialBasis basis_;
  std::vector<Term> terms_;
  Vector prior_variances_;
  Matrix root_;
  Matrix coefficients_;
  Vector column_variances_;
  double noise_ = 0;  // of the median row
  Prediction left_out_;
};

}  // namespace

void ResolvePolynomialChaos(ChaosOptions& options, const Space& space, const std::string& field,
                            Violations& violations) {
  const std::size_t before = violations.count();
  if (options.has_degree() && options.has_max_degree()) {
    violations.Add(field + ".max_degree", "has no effect beside a fixed degree; give one of the two");
  }
  if (!options.has_degree() && !options.has_max_degree()) options.set_max_degree(kDefaultMaxDegree);
  if (const unsigned degree = GreatestDegree(options); degree < 1 || degree > kMostDegree) {
    violations.Add(field + (options.has_degree() ? ".degree" : ".max_degree"),
                   absl::StrCat("is ", degree, ", but must be from 1 to ", kMostDegree));
  }
  if (options.has_q_norm() && !(options.q_norm() > 0 && options.q_norm() <= 1)) {
    violations.Add(field + ".q_norm", absl::StrCat("is ", options.q_norm(), ", but must be above 0 and at most 1"));
  }
  if (violations.count() > before) return;
  const Truncation smallest{LeastDegree(options), NormsToTry(options, space).front()};
  if (PolynomialBasis(space, smallest.degree).Terms(smallest, kMostTerms)) return;
  violations.Add(
      field, absl::StrCat("degree ", smallest.degree, " with q_norm ", smallest.q_norm, " has more than ", kMostTerms,
                          " terms here, which is the limit; lower the degree or q_norm, "
                          "or use another surrogate"));
}

std::shared_ptr<const Member> FitPolynomialChaos(const ChaosOptions& options, const Space& space, const Data& data,
                                                 bool retune, v1::Checkpoint::Member& state, const Work& work) {
  const Vector known = KnownVariances(data);
  if (data.y.rows() < 3 || (data.y.colwise().maxCoeff() - data.y.colwise().minCoeff()).maxCoeff() < 1e-9) {
    const PolynomialBasis basis(space, std::min(2, GreatestDegree(options)));
    return std::make_shared<ChaosMember>(basis, Uninformed(basis), data, known, false);
  }
  const PolynomialBasis basis(space, GreatestDegree(options),
                              options.from_results() ? Rows(data.x, Spaced(data.x.rows(), 10'000)) : Matrix());
  const TermSearch search(basis, data, known, work);
  // Only a search changes the state, and every fit starts from it, so that fitting again gives the same model.
  std::optional<Expansion> start = retune ? std::nullopt : Load(state);
  if (!start) {
    start = BestTruncation(search, options, space, work);
    Save(*start, state);
  }
  const Expansion expansion = search.Select(start->truncation, *start, kMostTerms).value_or(Expansion());
  return std::make_shared<ChaosMember>(basis, expansion, data, known, true);
}

}  // namespace sonde
