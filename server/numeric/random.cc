#include "numeric/random.h"

#include <boost/random/sobol.hpp>

#include "absl/container/flat_hash_map.h"

namespace sonde {
namespace {

using SobolEngine = boost::random::sobol_engine<std::uint32_t, 32>;

std::uint32_t ReverseBits(std::uint32_t x) {
  x = (x & 0x55555555U) << 1 | (x >> 1 & 0x55555555U);
  x = (x & 0x33333333U) << 2 | (x >> 2 & 0x33333333U);
  x = (x & 0x0F0F0F0FU) << 4 | (x >> 4 & 0x0F0F0F0FU);
  return __builtin_bswap32(x);
}

// Flips each digit by a hash of the digits before it. On reversed bits, adding a constant and xoring with an even
// multiple both carry upwards only, which is just that (Laine and Karras 2011).
std::uint32_t Scramble(std::uint32_t x, std::uint64_t key) {
  x = ReverseBits(x) + static_cast<std::uint32_t>(key);
  x ^= x * 0x6c50b47cU;
  x *= static_cast<std::uint32_t>(key >> 32) | 1U;
  x ^= x * 0xb82f1e52U;
  x ^= x * 0xc7afe638U;
  x ^= x * 0x8d22f6e6U;
  return ReverseBits(x);
}

std::uint64_t StreamSeed(std::uint64_t seed, std::uint64_t step, std::string_view purpose) {
  std::uint64_t state = Mix(Mix(0, seed), step);
  for (const char letter : purpose) state = Mix(state, static_cast<unsigned char>(letter));
  return state;
}

}  // namespace

std::uint64_t Mix(std::uint64_t state, std::uint64_t value) {
  std::uint64_t x = (state ^ value) + 0x9e3779b97f4a7c15ULL;  // SplitMix64
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

Rng::Rng(std::uint64_t seed, std::uint64_t step, std::string_view purpose) : engine_(StreamSeed(seed, step, purpose)) {}

double Rng::Uniform() { return (static_cast<double>(engine_() >> 12) + 0.5) * 0x1p-52; }

double Rng::Normal() { return normal_(engine_); }

Index Rng::Below(Index count) { return std::uniform_int_distribution<Index>(0, count - 1)(engine_); }

Matrix Rng::Uniform(Index rows, Index cols) {
  Matrix draws(rows, cols);
  for (Index i = 0; i < draws.size(); ++i) draws(i) = Uniform();
  return draws;
}

Matrix Rng::Normal(Index rows, Index cols) {
  Matrix draws(rows, cols);
  for (Index i = 0; i < draws.size(); ++i) draws(i) = Normal();
  return draws;
}

Indices Rng::Choose(Index size, Index count) {
  // A Fisher-Yates shuffle that stores only the positions it has moved.
  absl::flat_hash_map<Index, Index> moved;
  const auto at = [&](Index i) { return moved.try_emplace(i, i).first->second; };
  Indices chosen(count);
  for (Index i = 0; i < count; ++i) {
    const Index j = i + Below(size - i);
    const Index displaced = at(i);
    chosen[i] = at(j);
    moved[j] = displaced;
  }
  return chosen;
}

Matrix Sobol(Index count, Index dimension, std::uint64_t seed, Index skip) {
  Matrix points(count, dimension);
  if (points.size() == 0) return points;
  std::vector<std::uint64_t> keys(dimension);
  for (Index j = 0; j < dimension; ++j) keys[j] = Mix(Mix(0, seed), j);
  SobolEngine engine(dimension);
  if (skip > 1) engine.seed(skip - 1);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < dimension; ++j) {
      const std::uint32_t digits = skip + i == 0 ? 0 : engine();  // Boost leaves out the origin, which nets need
      points(i, j) = (Scramble(digits, keys[j]) + 0.5) * 0x1p-32;
    }
  }
  return points;
}

Matrix LatinHypercube(Index count, Index dimension, Rng& rng) {
  Matrix points(count, dimension);
  for (Index j = 0; j < dimension; ++j) {
    const Indices strata = rng.Choose(count, count);
    for (Index i = 0; i < count; ++i) points(i, j) = (strata[i] + rng.Uniform()) / count;
  }
  return points;
}

}  // namespace sonde
