// The one interface behind which exact, sparse and polynomial models stand.
#pragma once

#include <cstddef>
#include <memory>

#include "numeric/matrix.h"

namespace sonde {

// Results to learn from, one row a run.
struct Data {
  Matrix x;       // encoded settings
  Matrix y;       // one column an output; kAbsent where it was not measured
  Matrix stddev;  // known error bars, like `y`; empty if there are none
};

// The given rows and outputs of `data`.
Data Select(const Data& data, const Indices& rows, const Indices& outputs);
// Rows `first` to `first + count`.
Data Slice(const Data& data, Index first, Index count);

// Means and variances, one row a point and one column an output.
struct Prediction {
  Matrix mean;
  Matrix variance;
};

// A Gaussian posterior over the noise-free values of one or more standardised outputs. They share one covariance,
// which column_variances() scales for each. Immutable and thread-safe.
class Member {
 public:
  // What a member works out once about a set of points.
  struct Projection {
    Matrix x;
    Matrix mean;      // one column an output
    Vector variance;  // never negative
    Matrix features;  // the member's own, for Covariance(); one row a point
    Vector gain;      // likewise, and may be empty
  };

  virtual ~Member() = default;

  virtual Matrix Mean(const Matrix& x) const = 0;
  virtual Projection Project(const Matrix& x) const = 0;
  virtual Matrix Covariance(const Projection& a, const Projection& b) const = 0;
  // The covariance before any result.
  virtual Matrix PriorCovariance(const Matrix& a, const Matrix& b) const = 0;
  // The measurement noise's variance, on the scale of Covariance().
  virtual double noise() const = 0;
  virtual Vector column_variances() const = 0;
  // Each result's prediction from the others, with the noise in its variance.
  virtual Prediction LeaveOneOut() const = 0;
  // The values of the basis functions in use, one column each. No columns if the member has no finite basis.
  virtual Matrix Basis(const Matrix& x) const { return Matrix(x.rows(), 0); }
  // If it models a bent response: the member that takes the bend's tangent at `level` for the bend. Else null.
  virtual std::shared_ptr<const Member> Straightened(double /*level*/) const { return nullptr; }
  // The memory that it holds, roughly.
  virtual std::size_t bytes() const = 0;
};

}  // namespace sonde
