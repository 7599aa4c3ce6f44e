// Sparse Bayesian linear regression: Tipping and Faul's fast marginal likelihood maximisation (FastARD), for columns
// of `y` that share their terms.
#pragma once

#include "base/work.h"
#include "numeric/matrix.h"

namespace sonde {

// The posterior of coefficients with independent normal priors, given rows with independent normal noise.
struct Regression {
  Regression(const Matrix& basis, const Matrix& y, const Vector& prior_variances, const Vector& noise_variances);

  // Blatman and Sudret's corrected leave-one-out error, not yet divided by the variance of `y`. Rows count by their
  // precision. Infinite unless there are more rows than terms.
  double CorrectedError() const;

  Matrix root;          // lower triangular; the coefficients' covariance is rootᵀ root
  Matrix coefficients;  // one column for each of y's
  Matrix whitened;      // basis rootᵀ, each row over its noise's standard deviation
  Matrix residuals;
  Vector noise;
  Vector freedom;  // 1 - leverage. A residual over this is the leave-one-out residual
};

// The fitted part of the noise. A row's error bar, if it has one, is only its least error, since a truncated basis
// misses the function too.
struct Noise {
  double unknown = 1;  // the variance of rows without an error bar
  double misfit = 1;   // what is added to the variance of those with one

  // `known` has each row's variance, or kAbsent.
  Vector Variances(const Vector& known) const;
  // Steps toward the greatest evidence. Returns whether any row's variance moved much.
  bool Update(const Regression& fit, const Vector& known);
};

struct SparseModel {
  Indices terms = {0};  // columns of the dictionary; the first is its constant, which always stays
  std::vector<double> prior_variances = {1};  // of their coefficients
  Noise noise;
};

// Leaves enough degrees of freedom to judge the noise.
Index MostActiveTerms(Index rows);

// Adds, reweighs and drops terms until the evidence stops rising, starting from `model`. `y` is standardised. A term
// stays only while it adds more than its cost to the log evidence of an average column: without that, a dictionary
// larger than the data explains the noise too.
Regression SelectTerms(const Matrix& dictionary, const Vector& costs, const Matrix& y, const Vector& known,
                       SparseModel& model, const Work& work);

}  // namespace sonde
