// Covariance functions with analytic gradients: a constant plus a sum of terms, on inputs that may be bent.
#pragma once

#include <memory>
#include <vector>

#include "numeric/pairwise.h"

namespace sonde {

// For each input, its number of labels, or 0 for a number.
using Inputs = std::vector<int>;

// A hyperparameter's normal prior and its bounds. Related ones are written as a shared value plus deviations, so all
// priors are independent.
struct Prior {
  double mean = 0;
  double stddev = 1;
  double lower = mean - 6 * stddev;
  double upper = mean + 6 * stddev;
};

// The hyperparameters of one model, which are positions in a vector `theta`.
class Priors {
 public:
  // Returns the position of the first of `count` new ones.
  Index Add(const Prior& prior, Index count = 1) {
    priors_.insert(priors_.end(), count, prior);
    return size() - count;
  }
  Index size() const { return std::ssize(priors_); }
  const Prior& operator[](Index i) const { return priors_[i]; }

 private:
  std::vector<Prior> priors_;
};

// Where the data suggest that local structure lies.
struct Hints {
  RowVector peak;       // the result that its neighbours explain worst
  RowVector edge;       // where the response changes fastest
  RowVector direction;  // in which it does so; of length 1
};

// One term. It turns each point into a row of features, so that work on a point is done once and not for each pair.
class KernelTerm {
 public:
  virtual ~KernelTerm() = default;

  virtual Index width() const = 0;
  virtual void Embed(const Vector& theta, const Matrix& x, Eigen::Ref<Matrix> features) const = 0;
  virtual void Add(const Vector& theta, const Features& a, const Features& b, Matrix& out) const = 0;
  virtual Vector Diagonal(const Vector& theta, const Features& features) const = 0;
  // Adds the gradient of Σ weights(i, j) k(xᵢ, xⱼ) by `theta` and by `x`.
  virtual void Differentiate(const Vector& theta, const Matrix& x, const Features& features, const Matrix& weights,
                             Vector& by_theta, Matrix& by_x) const = 0;
  // Sets the starting values that depend on the data. Returns false if it has none.
  virtual bool Start(const Hints& /*hints*/, Vector& /*theta*/) const { return false; }
};

using KernelTerms = std::vector<std::unique_ptr<const KernelTerm>>;

std::unique_ptr<const KernelTerm> Product(std::unique_ptr<const KernelTerm> left,
                                          std::unique_ptr<const KernelTerm> right);

class Kernel {
 public:
  // `constant` is the prior variance of the function's level. With `bend_inputs`, each number first passes through
  // a tuned Bend, which straightens power laws and saturation.
  Kernel(KernelTerms terms, double constant, const Inputs& inputs, bool bend_inputs, Priors& priors);

  Matrix Embed(const Vector& theta, const Matrix& x) const;
  Matrix Covariance(const Vector& theta, const Features& a, const Features& b) const;
  Vector Diagonal(const Vector& theta, const Features& features) const;
  // Adds the gradient of Σ weights(i, j) k(xᵢ, xⱼ), for symmetric weights.
  void Differentiate(const Vector& theta, const Matrix& x, const Matrix& features, const Matrix& weights,
                     Vector& by_theta) const;
  bool Start(const Hints& hints, Vector& theta) const;

 private:
  Matrix Bent(const Vector& theta, const Matrix& x, Matrix* by_bend = nullptr) const;

  KernelTerms terms_;
  Indices first_columns_;
  Index width_ = 0;
  double constant_;
  Indices bent_inputs_;
  Index bends_ = 0;
};

}  // namespace sonde
