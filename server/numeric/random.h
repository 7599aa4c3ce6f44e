// Seeded random and quasi-random numbers.
#pragma once

#include <cstdint>
#include <random>
#include <string_view>

#include "numeric/matrix.h"

namespace sonde {

// Folds `value` into `state`. Stable across builds, so digests made with it can be stored.
std::uint64_t Mix(std::uint64_t state, std::uint64_t value);

// A stream that depends only on its three arguments, so that no use of randomness disturbs another.
class Rng {
 public:
  explicit Rng(std::uint64_t seed, std::uint64_t step = 0, std::string_view purpose = "");

  std::uint64_t Bits() { return engine_(); }
  double Uniform();  // in (0, 1)
  double Normal();
  Index Below(Index count);  // in [0, count)
  Matrix Uniform(Index rows, Index cols);
  Matrix Normal(Index rows, Index cols);
  // `count` distinct numbers of [0, size), in random order. Takes time in proportion to `count`.
  Indices Choose(Index size, Index count);

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

// Points `skip` to `skip + count` of a Sobol sequence in the open unit cube, Owen-scrambled by `seed`.
Matrix Sobol(Index count, Index dimension, std::uint64_t seed, Index skip = 0);

// Points in the unit cube, with one in each of `count` strata of each axis.
Matrix LatinHypercube(Index count, Index dimension, Rng& rng);

}  // namespace sonde
