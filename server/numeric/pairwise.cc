#include "numeric/pairwise.h"

#include "numeric/pairwise_loops.h"

namespace sonde {
namespace {

loops::Columns ColumnsOf(const Features& a) { return {a.data(), a.rows(), a.cols(), a.outerStride()}; }

template <typename Kernel>
void Accumulate(const Kernel& kernel, const Features& a, const Features& b, Matrix& out) {
  loops::Job job{ColumnsOf(a), ColumnsOf(b), nullptr, out.data()};
  loops::Run(kernel, job);
}

template <typename Kernel>
PairwiseGradient GradientOf(const Kernel& kernel, const Features& a, const Matrix& weights) {
  Matrix half(a.rows(), a.cols());
  loops::Job job{ColumnsOf(a), ColumnsOf(a), weights.data(), half.data()};
  loops::Run(kernel, job);
  half *= 2;  // each feature is in a row and in a column
  return {std::move(half), job.value, job.log_shape};
}

}  // namespace

void AddCovariance(const Radial& kernel, const Features& a, const Features& b, Matrix& out) {
  Accumulate(kernel, a, b, out);
}

void AddCovariance(const Anova& kernel, const Features& a, const Features& b, Matrix& out) {
  Accumulate(kernel, a, b, out);
}

PairwiseGradient Differentiate(const Radial& kernel, const Features& a, const Matrix& weights) {
  return GradientOf(kernel, a, weights);
}

PairwiseGradient Differentiate(const Anova& kernel, const Features& a, const Matrix& weights) {
  return GradientOf(kernel, a, weights);
}

Matrix Filled(Index rows, Index cols, double value) {
  Matrix out(rows, cols);
  loops::Fill(value, out.data(), out.size());
  return out;
}

Vector RowSquares(const Features& a, const Vector& weights) {
  Vector out = Vector::Zero(a.rows());
  loops::AddSquares(ColumnsOf(a), weights.size() == 0 ? nullptr : weights.data(), out.data());
  return out;
}

}  // namespace sonde
