// The array types of all numerical code. A set of points has one row a point and one column a parameter.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <vector>

namespace sonde {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowVector = Eigen::RowVectorXd;
using Indices = std::vector<Index>;

// Marks a value that is absent.
inline constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The given rows of `matrix`, in that order.
Matrix Rows(const Matrix& matrix, const Indices& rows);

// `top` above `bottom`. Either may be empty.
Matrix Stack(const Matrix& top, const Matrix& bottom);

}  // namespace sonde
