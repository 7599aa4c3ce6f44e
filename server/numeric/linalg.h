// Dense factorisations, through LAPACK. Plain products need nothing here: Eigen sends them to OpenBLAS.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "numeric/matrix.h"

namespace sonde {

// Sets BLAS to one thread, checks that it computes correctly, and returns the name of its kernel. Call it at start.
absl::StatusOr<std::string> StartBlas();

// Replaces the lower triangle of the symmetric `a` with its Cholesky factor L, and zeroes the upper one.
// Returns false, and leaves `a` undefined, if it is not positive definite.
bool Cholesky(Matrix& a);

// The Cholesky factor of `a` plus the least multiple of the identity, in powers of ten, that has one.
// `a` must be finite.
Matrix JitteredCholesky(const Matrix& a);

// The rows that a pivoted Cholesky factorisation of `a` takes, in order, until no variance above `tolerance` is left.
Indices Pivots(Matrix a, double tolerance);

// L⁻¹ and (LLᵀ)⁻¹, in place. The second fills both triangles.
void InvertLower(Matrix& lower);
void InvertFromCholesky(Matrix& lower);

// L⁻¹b, L⁻ᵀb and (LLᵀ)⁻¹b.
Matrix SolveLower(const Matrix& lower, Matrix b);
Matrix SolveLowerTransposed(const Matrix& lower, Matrix b);
Matrix SolveCholesky(const Matrix& lower, Matrix b);

// Multiplies the leading columns of `b`, as many as L has, by Lᵀ from the right.
void MultiplyByLowerTransposed(const Matrix& lower, Matrix& b);

// aᵀa, in both triangles.
Matrix Gram(const Matrix& a);

struct Eigensystem {
  Vector values;   // ascending
  Matrix vectors;  // one a column
};
Eigensystem SymmetricEigensystem(Matrix a);

}  // namespace sonde
