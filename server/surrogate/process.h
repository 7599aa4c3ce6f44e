// Gaussian process regression with given hyperparameters.
#pragma once

#include <memory>

#include "base/work.h"
#include "surrogate/kernel.h"
#include "surrogate/member.h"

namespace sonde {

// Added to each result's prior variance, as a share of it, so that exact and repeated results can be factored.
inline constexpr double kJitter = 1e-11;

// A kernel with its hyperparameters.
struct Covariances {
  std::shared_ptr<const Kernel> kernel;
  Vector theta;

  Matrix Embed(const Matrix& x) const { return kernel->Embed(theta, x); }
  Matrix operator()(const Features& a, const Features& b) const { return kernel->Covariance(theta, a, b); }
  Vector Diagonal(const Features& features) const { return kernel->Diagonal(theta, features); }
};

struct Observations {
  Matrix x;
  Matrix z;      // one column an output
  Vector noise;  // each row's variance
};

// A zero-mean process given some observations. Immutable and thread-safe.
class Process {
 public:
  using Projection = Member::Projection;

  virtual ~Process() = default;

  // With further observations. Adding them together or one at a time gives the same bits.
  virtual std::unique_ptr<const Process> Extend(const Observations& more, const Work& work) const = 0;

  virtual Matrix Mean(const Matrix& x) const = 0;
  virtual Projection Project(const Matrix& x) const = 0;
  virtual Matrix Covariance(const Projection& a, const Projection& b) const = 0;

  // Each observation minus its prediction from the others, and that difference's variance.
  struct Residuals {
    Matrix residual;
    Vector variance;
  };
  virtual Residuals LeaveOneOut() const = 0;

  // With A the observations' covariance: zᵀA⁻¹z for each output, and log det A.
  virtual Vector misfit() const = 0;
  virtual double log_determinant() const = 0;
  virtual std::size_t bytes() const = 0;
};

// O(n³) to build, and O(n²) for each further observation or prediction.
std::unique_ptr<const Process> ExactProcess(Covariances covariances, const Observations& observations);

// Linear in n to build, and constant for each further observation or prediction. Trends come from up to `inducing`
// points, exactly; the detail that they miss is modelled within neighbourhoods of at most `leaf_rows` observations,
// independently (the partially independent conditional of Snelson and Ghahramani, 2007).
std::unique_ptr<const Process> SparseProcess(Covariances covariances, const Observations& observations,
                                             const Inputs& inputs, Index inducing, Index leaf_rows, const Work& work);

}  // namespace sonde
