// Times the main numerical kernels on one thread, beside this machine's matrix product.
#include <chrono>
#include <cstdio>

#include "numeric/linalg.h"
#include "numeric/pairwise.h"
#include "numeric/random.h"

namespace sonde {
namespace {

// The least time of several runs, each on a fresh copy of `input`.
template <typename Action>
double Seconds(const Matrix& input, Action action) {
  double least = kInfinity;
  for (int run = 0; run < 15; ++run) {
    Matrix copy = input;
    const auto start = std::chrono::steady_clock::now();
    action(copy);
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

void PrintRow(Index rows, double peak) {
  constexpr Index kPoints = 256;
  const double n = rows;
  Rng rng(0);
  const Matrix features = rng.Uniform(rows, 8);
  const Matrix covariance = Gram(rng.Normal(2 * rows, rows));
  const Matrix factor = JitteredCholesky(covariance);
  const Radial matern{Radial::Profile::kMatern52, 1, std::vector<double>(7)};
  const auto share = [&](double flops, double seconds) { return 100 * flops / seconds / peak; };
  std::printf(
      "| %td | %.0f%% | %.0f%% | %.0f%% | %.2f ns |\n", rows,
      share(kPoints * n * n,
            Seconds(rng.Normal(kPoints, rows), [&](Matrix& b) { MultiplyByLowerTransposed(factor, b); })),
      share(n * n * n / 3, Seconds(covariance, Cholesky)),
      share(2 * n * n * n / 3, Seconds(factor, InvertFromCholesky)),
      1e9 / (n * n) * Seconds(covariance, [&](Matrix& out) { AddCovariance(matern, features, features, out); }));
}

}  // namespace
}  // namespace sonde

int main() {
  using sonde::Matrix;
  const absl::StatusOr<std::string> kernel = sonde::StartBlas();
  if (!kernel.ok()) {
    std::fprintf(stderr, "%s\n", kernel.status().ToString().c_str());
    return 1;
  }
  const Matrix a = sonde::Rng(0).Normal(1000, 1000);
  const double peak = 2e9 / sonde::Seconds(a, [&](Matrix& out) { out.noalias() = a * a; });
  std::printf("GEMM: %.0f GFLOP/s with OpenBLAS's %s kernel\n\n", peak / 1e9, kernel->c_str());
  std::printf("| Results | Variances | Cholesky | Inverse | Matérn 5/2 entry, 7 inputs |\n|--:|--:|--:|--:|--:|\n");
  for (const sonde::Index rows : {50, 200, 1000}) sonde::PrintRow(rows, peak);
}
