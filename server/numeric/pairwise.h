// Covariances between all pairs of two sets of feature rows, and their gradients, fused and vectorised for whichever
// processor runs them. Features must be finite.
#pragma once

#include "numeric/matrix.h"

namespace sonde {

using Features = Eigen::Ref<const Matrix>;

// k(a, b) = a₀ b₀ profile(r²), where r² adds one squared distance for each further column.
struct Radial {
  enum class Profile { kRbf, kMatern12, kMatern32, kMatern52, kRationalQuadratic };
  Profile profile = Profile::kRbf;
  double shape = 1;  // the rational quadratic's exponent
  // For each column after the first: the squared distance between two different labels, or 0 for a number.
  std::vector<double> label_distances;
};

// k(a, b) = (Π (1 + interaction · kⱼ) − 1) / interaction, over groups of columns. It is Σ kⱼ at interaction 0.
struct Anova {
  struct Factor {
    Index width = 1;  // kⱼ is the dot product of this many columns...
    int labels = 0;   // ...or, given labels, `weight` if they match and `-weight / (labels - 1)` if not
    double weight = 0;
  };
  double interaction = 0;
  std::vector<Factor> factors;
};

// out(i, j) += k(a.row(i), b.row(j)).
void AddCovariance(const Radial& kernel, const Features& a, const Features& b, Matrix& out);
void AddCovariance(const Anova& kernel, const Features& a, const Features& b, Matrix& out);

// The gradient of Σ weights(i, j) k(a.row(i), a.row(j)), for symmetric weights.
struct PairwiseGradient {
  // By each feature. A label's column holds shares of the gradient by the logarithm of its distance or weight.
  Matrix features;
  double value = 0;      // the sum itself
  double log_shape = 0;  // by the logarithm of Radial::shape
};
PairwiseGradient Differentiate(const Radial& kernel, const Features& a, const Matrix& weights);
PairwiseGradient Differentiate(const Anova& kernel, const Features& a, const Matrix& weights);

// Matrix::Constant, and the sum of each row's squares with a weight for each column if given, at full vector width.
Matrix Filled(Index rows, Index cols, double value);
Vector RowSquares(const Features& a, const Vector& weights = {});

}  // namespace sonde
