// Products of polynomials that are orthonormal under the input distributions.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "space/space.h"

namespace sonde {

// One parameter's orthonormal functions. Function 0 is the constant 1.
class Family {
 public:
  // Polynomials up to `degree` under any discrete measure, which supports one fewer than its distinct nodes. A fine
  // rule for a named distribution gives the classical ones: Legendre, Hermite, Laguerre, Jacobi.
  static Family Polynomials(const Space::Quadrature& rule, int degree);
  // Helmert's contrasts between equally likely labels. Each counts as degree 1.
  static Family Contrasts(int labels);

  int size() const { return labels_ > 0 ? labels_ : static_cast<int>(centres_.size()) + 1; }
  int Degree(int function) const { return labels_ > 0 ? std::min(function, 1) : function; }
  // The first `count` functions at encoded values, one a column.
  Matrix Evaluate(const Vector& x, int count) const;

 private:
  int labels_ = 0;
  // norms_[m] φ[m+1] = (x - centres_[m]) φ[m] - norms_[m-1] φ[m-1]
  std::vector<double> centres_;
  std::vector<double> norms_;
};

struct Factor {
  int parameter = 0;
  int function = 0;  // above 0
  bool operator==(const Factor&) const = default;
};

// A product of factors, in order of parameter. The constant has none.
using Term = std::vector<Factor>;

// Keeps the terms whose degrees have a q-norm of at most `degree`.
struct Truncation {
  int degree = 1;
  double q_norm = 1;
};

class PolynomialBasis {
 public:
  explicit PolynomialBasis(std::vector<Family> families) : families_(std::move(families)) {}
  // Under the declared distributions or, if `sample` has rows, under those encoded points.
  PolynomialBasis(const Space& space, int degree, const Matrix& sample = {});

  // By total degree, so the constant is first. Nothing if there are more than `limit`, which is found out early.
  std::optional<std::vector<Term>> Terms(Truncation truncation, Index limit) const;
  int Degree(const Term& term) const;
  // One row a point and one column a term.
  Matrix Evaluate(const std::vector<Term>& terms, const Matrix& x) const;

 private:
  std::vector<Family> families_;
};

}  // namespace sonde
