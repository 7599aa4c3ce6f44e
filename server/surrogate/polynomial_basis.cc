#include "surrogate/polynomial_basis.h"

#include <algorithm>
#include <cmath>

namespace sonde {

// Stieltjes' procedure. Solving for the polynomials from raw moments would lose every digit by degree 10.
Family Family::Polynomials(const Space::Quadrature& rule, int degree) {
  Family family;
  Matrix values(rule.nodes.size(), degree + 1);  // times the square roots of the weights
  values.col(0) = rule.weights.cwiseSqrt();
  for (int m = 0; m < degree; ++m) {
    Vector next = rule.nodes.cwiseProduct(values.col(m));
    const double centre = next.dot(values.col(m));
    const double before = next.norm();
    for (int pass = 0; pass < 2; ++pass) {
      for (int k = m; k >= 0; --k) next -= next.dot(values.col(k)) * values.col(k);
    }
    const double norm = next.norm();
    if (!(norm > 1e-7 * before)) break;
    family.centres_.push_back(centre);
    family.norms_.push_back(norm);
    values.col(m + 1) = next / norm;
  }
  return family;
}

Family Family::Contrasts(int labels) {
  Family family;
  family.labels_ = labels;
  return family;
}

Matrix Family::Evaluate(const Vector& x, int count) const {
  constexpr double kCeiling = 1e30;  // far outside the bounds, products of these and their squares must stay finite
  Matrix values(x.size(), count);
  values.col(0).setOnes();
  for (int m = 1; m < count; ++m) {
    auto next = values.col(m).array();
    if (labels_ > 0) {
      const double height = std::sqrt(labels_ / (m * (m + 1.0)));
      for (Index i = 0; i < x.size(); ++i) next[i] = x[i] < m ? height : x[i] == m ? -m * height : 0;
    } else {
      next = (x.array() - centres_[m - 1]) * values.col(m - 1).array();
      if (m > 1) next -= norms_[m - 2] * values.col(m - 2).array();
      next = (next * (1 / norms_[m - 1])).max(-kCeiling).min(kCeiling);
    }
  }
  return values;
}

PolynomialBasis::PolynomialBasis(const Space& space, int degree, const Matrix& sample) {
  for (Index j = 0; j < space.dimension(); ++j) {
    if (const int labels = space.label_counts()[j]; labels > 0) {
      families_.push_back(Family::Contrasts(labels));
    } else if (sample.rows() > 0) {
      families_.push_back(
          Family::Polynomials({sample.col(j), Vector::Constant(sample.rows(), 1.0 / sample.rows())}, degree));
    } else {
      families_.push_back(Family::Polynomials(space.Marginal(j), degree));
    }
  }
}

std::optional<std::vector<Term>> PolynomialBasis::Terms(Truncation truncation, Index limit) const {
  std::vector<double> powers(truncation.degree + 1);
  for (int m = 0; m <= truncation.degree; ++m) powers[m] = std::pow(m, truncation.q_norm);

  // Each term is extended by every factor of a later parameter that its room allows.
  std::vector<Term> terms = {{}};
  std::vector<double> rooms = {powers.back() * (1 + 1e-12)};
  for (std::size_t t = 0; t < terms.size(); ++t) {
    for (int j = t == 0 ? 0 : terms[t].back().parameter + 1; j < std::ssize(families_) && rooms[t] >= 1; ++j) {
      for (int function = 1; function < families_[j].size(); ++function) {
        const int degree = families_[j].Degree(function);
        if (degree > truncation.degree || powers[degree] > rooms[t]) break;
        if (std::ssize(terms) == limit) return std::nullopt;
        Term longer = terms[t];
        longer.push_back({j, function});
        terms.push_back(std::move(longer));
        rooms.push_back(rooms[t] - powers[degree]);
      }
    }
  }
  std::ranges::stable_sort(terms, {}, [&](const Term& term) { return Degree(term); });
  return terms;
}

int PolynomialBasis::Degree(const Term& term) const {
  int degree = 0;
  for (const Factor& factor : term) degree += families_[factor.parameter].Degree(factor.function);
  return degree;
}

Matrix PolynomialBasis::Evaluate(const std::vector<Term>& terms, const Matrix& x) const {
  std::vector<int> counts(families_.size(), 0);
  for (const Term& term : terms) {
    for (const auto [parameter, function] : term) counts[parameter] = std::max(counts[parameter], function + 1);
  }
  std::vector<Matrix> tables(families_.size());
  for (Index j = 0; j < x.cols(); ++j) {
    if (counts[j] > 0) tables[j] = families_[j].Evaluate(x.col(j), counts[j]);
  }
  Matrix values = Matrix::Ones(x.rows(), std::ssize(terms));
  for (Index t = 0; t < values.cols(); ++t) {
    for (const auto [parameter, function] : terms[t]) values.col(t).array() *= tables[parameter].col(function).array();
  }
  return values;
}

}  // namespace sonde
