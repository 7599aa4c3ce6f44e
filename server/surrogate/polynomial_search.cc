#include "surrogate/polynomial_search.h"

#include <algorithm>
#include <cmath>

#include "numeric/linalg.h"
#include "numeric/selection.h"

namespace sonde {

TermSearch::TermSearch(const PolynomialBasis& basis, const Data& data, const Vector& known, const Work& work)
    : basis_(basis), work_(work) {
  constexpr Index kMostColumns = 16;
  const Indices rows = Spaced(data.x.rows(), 1'000);
  x_ = Rows(data.x, rows);
  y_ = Rows(data.y, rows);
  known_ = Rows(known, rows);
  if (y_.cols() > kMostColumns) {  // the evidence depends on y only through y yᵀ, which a random sketch keeps
    y_ = y_ * Rng(0).Normal(y_.cols(), kMostColumns) / std::sqrt(y_.cols());
  }
  const Matrix gram = Gram(y_);
  independent_columns_ = std::max(1.0, gram.trace() * gram.trace() / (gram.squaredNorm() + 1e-300));
}

std::optional<Expansion> TermSearch::Select(Truncation truncation, const Expansion& start, Index limit) const {
  const auto terms = basis_.Terms(truncation, limit);
  if (!terms) return std::nullopt;
  SparseModel model{.prior_variances = {start.prior_variances[0]}, .noise = start.noise};
  for (std::size_t i = 1; i < start.terms.size(); ++i) {
    const auto found = std::ranges::find(*terms, start.terms[i]);
    if (found == terms->end()) continue;
    model.terms.push_back(found - terms->begin());
    model.prior_variances.push_back(start.prior_variances[i]);
  }
  const Regression fit = SelectTerms(basis_.Evaluate(*terms, x_), Costs(*terms), y_, known_, model, work_);
  Expansion expansion{truncation, {}, model.prior_variances, model.noise, start.optimism, fit.CorrectedError()};
  for (const Index term : model.terms) expansion.terms.push_back((*terms)[term]);
  return expansion;
}

Expansion TermSearch::Climb(int least_degree, int greatest_degree, double q_norm) const {
  constexpr int kPatience = 4;  // even and odd functions gain only at every second degree
  const Index limit = std::clamp<Index>(20 * x_.rows(), 500, 6'000);
  Expansion best = SelectAfresh({least_degree, q_norm});
  for (int degree = least_degree + 1, stale = 0; degree <= greatest_degree && stale < kPatience; ++degree) {
    auto next = Select({degree, q_norm}, best, limit);
    if (!next) break;
    if (auto dense = Dense({degree, q_norm}); dense && dense->error < next->error) {
      next = Select({degree, q_norm}, *dense, limit).value_or(best);
    }
    stale = next->error < 0.95 * best.error ? 0 : stale + 1;
    if (next->error <= best.error) best = *std::move(next);
  }
  return best;
}

double TermSearch::Optimism(Truncation truncation) const {
  constexpr Index kFolds = 6;
  double excess = 0;
  double claimed = 0;
  for (Index fold = 0, tested = 0; fold < std::min(kFolds, x_.rows()) && tested < 50; ++fold) {
    Indices kept;
    Indices held;
    // Not every sixth row: a Sobol sequence's low digits would put those all on one side.
    for (const Index i : Rng(0).Choose(x_.rows(), x_.rows())) {
      ((std::ssize(kept) + std::ssize(held)) % kFolds == fold ? held : kept).push_back(i);
    }
    const TermSearch training = Part(kept);
    const Expansion expansion = training.SelectAfresh(truncation);
    const Regression fit = training.Solve(expansion);
    const TermSearch test = Part(held);
    Matrix values = basis_.Evaluate(expansion.terms, test.x_);
    const Vector noise = expansion.noise.Variances(test.known_);
    const Vector squares = (test.y_ - values * fit.coefficients).rowwise().squaredNorm() / y_.cols();
    MultiplyByLowerTransposed(fit.root, values);
    excess += (squares - noise).cwiseQuotient(noise).sum();
    claimed += values.rowwise().squaredNorm().cwiseQuotient(noise).sum();
    tested += std::ssize(held);
  }
  return excess > claimed ? std::min(excess / claimed, 100.0) : 1;
}

// Every term of a truncation, if the results can bear that many.
std::optional<Expansion> TermSearch::Dense(Truncation truncation) const {
  auto terms = basis_.Terms(truncation, MostActiveTerms(x_.rows()));
  if (!terms) return std::nullopt;
  Expansion expansion{truncation, *terms, std::vector<double>(terms->size(), 1), {0.01, 0.01}};
  for (int pass = 0; pass < 4; ++pass) {
    const Regression fit = Solve(expansion);
    expansion.error = fit.CorrectedError();
    if (!expansion.noise.Update(fit, known_)) break;
  }
  return expansion;
}

// Adding one term at a time never gets started where many matter equally, so this also prunes from all the low ones.
Expansion TermSearch::SelectAfresh(Truncation truncation) const {
  Expansion grown = Select(truncation, {}, kMostTerms).value_or(Expansion());
  for (int degree = truncation.degree; degree > 0; --degree) {
    const auto dense = Dense({degree, truncation.q_norm});
    if (!dense) continue;
    const auto pruned = Select(truncation, *dense, kMostTerms);
    return pruned && pruned->error < grown.error ? *pruned : grown;
  }
  return grown;
}

Regression TermSearch::Solve(const Expansion& expansion) const {
  return {basis_.Evaluate(expansion.terms, x_), y_,
          Vector::Map(expansion.prior_variances.data(), std::ssize(expansion.terms)),
          expansion.noise.Variances(known_)};
}

// The more terms there are up to a degree, the more of them fit by chance.
Vector TermSearch::Costs(const std::vector<Term>& terms) const {
  Vector costs(std::ssize(terms));
  for (Index i = costs.size() - 1; i >= 0; --i) {
    const bool last = i + 1 == costs.size() || basis_.Degree(terms[i]) != basis_.Degree(terms[i + 1]);
    costs[i] = last ? 0.5 * std::log(i + 1) / independent_columns_ : costs[i + 1];
  }
  return costs;
}

TermSearch TermSearch::Part(const Indices& rows) const {
  TermSearch part = *this;
  part.x_ = Rows(x_, rows);
  part.y_ = Rows(y_, rows);
  part.known_ = Rows(known_, rows);
  return part;
}

}  // namespace sonde
