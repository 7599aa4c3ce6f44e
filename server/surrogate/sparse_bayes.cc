#include "surrogate/sparse_bayes.h"

#include <algorithm>
#include <cmath>

#include "numeric/linalg.h"

namespace sonde {
namespace {

constexpr double kLeastNoise = 1e-12;

Matrix Columns(const Matrix& matrix, const Indices& columns) {
  Matrix picked(matrix.rows(), std::ssize(columns));
  for (Index j = 0; j < picked.cols(); ++j) picked.col(j) = matrix.col(columns[j]);
  return picked;
}

// What the data say of one term, given all the others.
struct Support {
  double sparsity = 1;  // s
  double quality = 0;   // q², averaged over the columns

  double BestVariance() const { return (quality / sparsity - 1) / sparsity; }
  // The log evidence with the term at that variance, less that without it.
  double Gain() const {
    const double ratio = quality / sparsity;
    return sparsity > 0 && ratio > 1 ? 0.5 * (ratio - 1 - std::log(ratio)) : 0;
  }
};

class Selection {
 public:
  Selection(const Matrix& dictionary, const Vector& costs, const Matrix& y, const Vector& known, SparseModel& model)
      : dictionary_(dictionary), costs_(costs), y_(y), known_(known), model_(model), drops_(costs.size(), 0) {
    const Vector weights = Noise{.unknown = 1, .misfit = 1}.Variances(known).cwiseInverse();
    sizes_.resize(dictionary.cols());
    for (Index j = 0; j < sizes_.size(); ++j) sizes_[j] = dictionary.col(j).cwiseAbs2().dot(weights) + 1e-300;
  }

  Regression Solve() const {
    return {Columns(dictionary_, model_.terms), y_,
            Vector::Map(model_.prior_variances.data(), std::ssize(model_.terms)), model_.noise.Variances(known_)};
  }

  // Returns whether anything changed.
  bool Step() {
    const Regression fit = Solve();
    const bool moved = model_.noise.Update(fit, known_);
    if (ReweighOrDrop(fit)) return true;
    if (std::ssize(model_.terms) >= MostActiveTerms(y_.rows())) return moved;
    const Vector qualities =
        (dictionary_.transpose() * (fit.noise.cwiseInverse().asDiagonal() * fit.residuals)).rowwise().squaredNorm() /
        y_.cols();
    return Add(fit, qualities, 24) || moved || Add(fit, qualities, 400);
  }

 private:
  // Gives each term its best variance, and drops the one that is least worth its cost, if any is not.
  bool ReweighOrDrop(const Regression& fit) {
    Index worst = 0;
    double worst_profit = 0;
    for (Index i = 0; i < std::ssize(model_.terms); ++i) {
      // The textbook route to s and q for an active term loses every digit when the noise is small.
      const double precision = 1 / fit.root.col(i).squaredNorm();
      double& variance = model_.prior_variances[i];
      const Support support{precision - 1 / variance, (precision * fit.coefficients.row(i)).squaredNorm() / y_.cols()};
      if (support.Gain() > 0) variance = support.BestVariance();
      if (const double profit = support.Gain() - costs_[model_.terms[i]]; i > 0 && profit <= worst_profit) {
        worst = i;
        worst_profit = profit;
      }
    }
    // Standardising centred the sample, which must not pass for knowing the mean.
    model_.prior_variances[0] = std::max(model_.prior_variances[0], 1.0);
    if (worst == 0) return false;
    ++drops_[model_.terms[worst]];
    model_.terms.erase(model_.terms.begin() + worst);
    model_.prior_variances.erase(model_.prior_variances.begin() + worst);
    return true;
  }

  // The sparsity factor is the costly one, so only the `width` terms most like the residuals get it.
  Indices Shortlist(const Vector& qualities, Index width) const {
    Vector likeness = qualities.cwiseQuotient(sizes_);
    for (const Index term : model_.terms) likeness[term] = 0;
    Indices terms;
    for (Index j = 0; j < likeness.size(); ++j) {
      if (likeness[j] > 0 && drops_[j] < 3) terms.push_back(j);  // a term that keeps leaving is in a cycle
    }
    if (std::ssize(terms) > width) {
      std::ranges::nth_element(terms, terms.begin() + width, std::greater(), [&](Index j) { return likeness[j]; });
      terms.resize(width);
    }
    return terms;
  }

  bool Add(const Regression& fit, const Vector& qualities, Index width) {
    const Indices terms = Shortlist(qualities, width);
    if (terms.empty()) return false;
    const Matrix columns = fit.noise.cwiseSqrt().cwiseInverse().asDiagonal() * Columns(dictionary_, terms);
    const Matrix explained = fit.whitened.transpose() * columns;
    Index best = 0;
    Support best_support;
    double best_profit = 1e-8;
    for (Index i = 0; i < std::ssize(terms); ++i) {
      const double size = columns.col(i).squaredNorm();
      const Support support{size - explained.col(i).squaredNorm(), qualities[terms[i]]};
      const double profit = support.Gain() - costs_[terms[i]];
      if (support.sparsity < 1e-8 * size || profit <= best_profit) continue;
      best = terms[i];
      best_support = support;
      best_profit = profit;
    }
    if (best == 0) return false;
    model_.terms.push_back(best);
    model_.prior_variances.push_back(best_support.BestVariance());
    return true;
  }

  const Matrix& dictionary_;
  const Vector& costs_;
  const Matrix& y_;
  const Vector& known_;
  SparseModel& model_;
  Vector sizes_;
  std::vector<int> drops_;
};

}  // namespace

Regression::Regression(const Matrix& basis, const Matrix& y, const Vector& prior_variances,
                       const Vector& noise_variances)
    : noise(noise_variances) {
  const Vector weights = noise.cwiseSqrt().cwiseInverse();
  whitened = weights.asDiagonal() * basis;
  Matrix precision = Gram(whitened);
  precision.diagonal() += prior_variances.cwiseInverse();
  root = JitteredCholesky(precision);
  InvertLower(root);
  MultiplyByLowerTransposed(root, whitened);
  const Matrix projected = whitened.transpose() * (weights.asDiagonal() * y);
  coefficients = root.transpose() * projected;
  residuals = y - basis * coefficients;
  freedom = Vector::Ones(y.rows());
  for (Index j = 0; j < whitened.cols(); ++j) freedom -= whitened.col(j).cwiseAbs2();
  freedom = freedom.cwiseMax(1e-12);
}

double Regression::CorrectedError() const {
  const double rows = residuals.rows();
  if (rows <= root.cols()) return kInfinity;
  const Vector weights = noise.cwiseInverse();
  const Vector squares = residuals.rowwise().squaredNorm().cwiseQuotient(freedom.cwiseAbs2()) / residuals.cols();
  return squares.dot(weights) / weights.sum() * rows / (rows - root.cols()) * (1 + root.squaredNorm() * weights.mean());
}

Vector Noise::Variances(const Vector& known) const {
  return known.unaryExpr([&](double variance) { return std::isnan(variance) ? unknown : variance + misfit; });
}

// MacKay's fixed point, which for equal rows is the residual sum of squares over the degrees of freedom left.
bool Noise::Update(const Regression& fit, const Vector& known) {
  const Vector squares = fit.residuals.rowwise().squaredNorm() / fit.residuals.cols();
  for (const bool has_bar : {false, true}) {
    double seen = 0;
    double expected = 0;
    for (Index i = 0; i < known.size(); ++i) {
      if (std::isnan(known[i]) == has_bar) continue;
      seen += squares[i] / fit.noise[i] / fit.noise[i];
      expected += fit.freedom[i] / fit.noise[i];
    }
    double& variance = has_bar ? misfit : unknown;
    if (expected > 0) variance = std::clamp(variance * seen / expected, kLeastNoise, 1e6);
  }
  return (Variances(known).array() / fit.noise.array() - 1).abs().maxCoeff() > 0.01;
}

Index MostActiveTerms(Index rows) { return std::min<Index>(3 * rows / 4 + 1, 250); }

Regression SelectTerms(const Matrix& dictionary, const Vector& costs, const Matrix& y, const Vector& known,
                       SparseModel& model, const Work& work) {
  Selection selection(dictionary, costs, y, known, model);
  for (int pass = 0; pass < 1000 && selection.Step(); ++pass) work.Check();
  return selection.Solve();
}

}  // namespace sonde
