// Chooses the terms of a polynomial expansion.
#pragma once

#include <optional>
#include <vector>

#include "surrogate/member.h"
#include "surrogate/polynomial_basis.h"
#include "surrogate/sparse_bayes.h"

namespace sonde {

// The most terms to choose among.
inline constexpr Index kMostTerms = 10'000;

struct Expansion {
  Truncation truncation;
  std::vector<Term> terms = {{}};
  std::vector<double> prior_variances = {1};
  Noise noise;
  double optimism = 1;       // see TermSearch::Optimism
  double error = kInfinity;  // corrected leave-one-out
};

// Works on at most 1,000 evenly spread results. `basis` and `work` must outlive it.
class TermSearch {
 public:
  // `known` has each row's known variance, or kAbsent.
  TermSearch(const PolynomialBasis& basis, const Data& data, const Vector& known, const Work& work);

  // The best terms within a truncation, starting from `start`. Nothing if it has more than `limit`.
  std::optional<Expansion> Select(Truncation truncation, const Expansion& start, Index limit) const;

  // Raises the degree until the error has stopped falling.
  Expansion Climb(int least_degree, int greatest_degree, double q_norm) const;

  // The factor by which the posterior's variance is too small, since it forgets that the terms were chosen on the
  // same results. It is measured by choosing them again without some results, and predicting those.
  double Optimism(Truncation truncation) const;

 private:
  std::optional<Expansion> Dense(Truncation truncation) const;
  Expansion SelectAfresh(Truncation truncation) const;
  Regression Solve(const Expansion& expansion) const;
  Vector Costs(const std::vector<Term>& terms) const;
  TermSearch Part(const Indices& rows) const;

  const PolynomialBasis& basis_;
  const Work& work_;
  Matrix x_;
  Matrix y_;
  Vector known_;
  double independent_columns_ = 1;
};

}  // namespace sonde
