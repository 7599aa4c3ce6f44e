#include "numeric/linalg.h"

#include <algorithm>
#include <cmath>

#include "numeric/random.h"

// Eigen declares the BLAS routines. LAPACK's take the lengths of their strings last.
extern "C" {
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dpstrf_(const char*, const int*, double*, const int*, int*, int*, const double*, double*, int*, std::size_t);
void dlauum_(const char*, const int*, double*, const int*, int*, std::size_t);
void dtrtri_(const char*, const char*, const int*, double*, const int*, int*, std::size_t, std::size_t);
void dsyev_(const char*, const char*, const int*, double*, const int*, double*, double*, const int*, int*, std::size_t,
            std::size_t);
void openblas_set_num_threads(int);
char* openblas_get_corename();
}

namespace sonde {
namespace {

constexpr double kOne = 1;

void MirrorLower(Matrix& a) {
  constexpr Index kTile = 32;
  const Index n = a.rows();
  for (Index left = 0; left < n; left += kTile) {
    for (Index i = left; i < n; ++i) {
      for (Index j = left; j < std::min(i, left + kTile); ++j) a(j, i) = a(i, j);
    }
  }
}

// OpenBLAS inverts a few hundred rows without level-3 calls, which is several times slower than halving.
void InvertTriangle(double* a, int n, int stride) {
  if (n <= 12) {
    int info = 0;
    return dtrtri_("L", "N", &n, a, &stride, &info, 1, 1);
  }
  const int top = (n / 2 + 7) / 8 * 8;
  const int bottom = n - top;
  double* corner = a + top + static_cast<Index>(top) * stride;
  const double minus_one = -1;
  InvertTriangle(a, top, stride);
  InvertTriangle(corner, bottom, stride);
  dtrmm_("R", "L", "N", "N", &bottom, &top, &kOne, a, &stride, a + top, &stride);
  dtrmm_("L", "L", "N", "N", &bottom, &top, &minus_one, corner, &stride, a + top, &stride);
}

Matrix Solve(const char* transpose, const Matrix& lower, Matrix b) {
  const int n = b.rows();
  const int columns = b.cols();
  if (b.size() > 0) dtrsm_("L", "L", transpose, "N", &n, &columns, &kOne, lower.data(), &n, b.data(), &n);
  return b;
}

}  // namespace

absl::StatusOr<std::string> StartBlas() {
  openblas_set_num_threads(1);
  const std::string kernel = openblas_get_corename();
  // Some OpenBLAS releases are wrong on some processors. Compare with products that do not go through it.
  const Matrix a = Rng(0).Normal(131, 67);
  const Matrix expected = a.transpose().lazyProduct(a);
  Matrix factor = a.transpose() * a;
  if (!Cholesky(factor) || !factor.lazyProduct(factor.transpose()).isApprox(expected, 1e-10)) {
    return absl::InternalError("OpenBLAS's " + kernel +
                               " kernel computes wrong results here; set OPENBLAS_CORETYPE=Haswell and start again");
  }
  return kernel;
}

bool Cholesky(Matrix& a) {
  const int n = a.rows();
  int info = 0;
  if (n > 0) dpotrf_("L", &n, a.data(), &n, &info, 1);
  for (Index j = 1; j < n; ++j) a.col(j).head(j).setZero();
  return info == 0 && a.diagonal().allFinite();
}

Matrix JitteredCholesky(const Matrix& a) {
  Matrix factor = a;
  const double least = 1e-14 * std::max(a.diagonal().cwiseAbs().sum() / std::max<Index>(1, a.rows()), 1e-100);
  for (double jitter = least; !Cholesky(factor) && std::isfinite(jitter); jitter *= 10) {
    factor = a;
    factor.diagonal().array() += jitter;
  }
  return factor;
}

Indices Pivots(Matrix a, double tolerance) {
  const int n = a.rows();
  std::vector<int> pivots(n);
  Vector scratch(2 * n);
  int rank = 0;
  int info = 0;
  dpstrf_("L", &n, a.data(), &n, pivots.data(), &rank, &tolerance, scratch.data(), &info, 1);
  Indices rows(rank);
  for (int i = 0; i < rank; ++i) rows[i] = pivots[i] - 1;
  return rows;
}

void InvertLower(Matrix& lower) {
  if (lower.size() > 0) InvertTriangle(lower.data(), lower.rows(), lower.rows());
}

void InvertFromCholesky(Matrix& lower) {
  const int n = lower.rows();
  int info = 0;
  InvertLower(lower);
  if (n > 0) dlauum_("L", &n, lower.data(), &n, &info, 1);
  MirrorLower(lower);
}

Matrix SolveLower(const Matrix& lower, Matrix b) { return Solve("N", lower, std::move(b)); }

Matrix SolveLowerTransposed(const Matrix& lower, Matrix b) { return Solve("T", lower, std::move(b)); }

Matrix SolveCholesky(const Matrix& lower, Matrix b) { return Solve("T", lower, Solve("N", lower, std::move(b))); }

void MultiplyByLowerTransposed(const Matrix& lower, Matrix& b) {
  const int rows = b.rows();
  const int n = lower.rows();
  if (rows > 0 && n > 0) dtrmm_("R", "L", "T", "N", &rows, &n, &kOne, lower.data(), &n, b.data(), &rows);
}

Matrix Gram(const Matrix& a) {
  const int n = a.cols();
  const int rows = a.rows();
  Matrix gram = Matrix::Zero(n, n);
  if (a.size() > 0) dsyrk_("L", "T", &n, &rows, &kOne, a.data(), &rows, &kOne, gram.data(), &n);
  MirrorLower(gram);
  return gram;
}

Eigensystem SymmetricEigensystem(Matrix a) {
  const int n = a.rows();
  const int size = 66 * n;  // room for LAPACK's blocked reduction
  Vector values(n);
  Vector scratch(size);
  int info = 0;
  if (n > 0) dsyev_("V", "L", &n, a.data(), &n, values.data(), scratch.data(), &size, &info, 1, 1);
  return {std::move(values), std::move(a)};
}

}  // namespace sonde
