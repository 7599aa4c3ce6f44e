#include "numeric/pairwise_loops.h"

#include <algorithm>
#include <cstring>
#include <numbers>

// Highway compiles the rest of this file once for each instruction set. Sizeless vectors cannot form arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/pairwise_loops.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sonde::loops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using V = hn::Vec<Tag>;
using Size = std::ptrdiff_t;
using Profile = Radial::Profile;

// Rows are taken a tile at a time: several vectors, whose independent chains keep the processor busy.
constexpr Tag kTag;
constexpr Size kLanes = hn::MaxLanes(kTag);
constexpr Size kVectors = 4;
constexpr Size kTile = kVectors * kLanes;
#define SONDE_EACH_VECTOR _Pragma("GCC unroll 4") for (Size v = 0; v < kVectors; ++v)

HWY_INLINE V All(double x) { return hn::Set(kTag, x); }
HWY_INLINE V At(const double* tile, Size column, Size v) { return hn::LoadU(kTag, tile + column * kTile + v * kLanes); }
HWY_INLINE void Put(V x, double* tile, Size column, Size v) { hn::StoreU(x, kTag, tile + column * kTile + v * kLanes); }
HWY_INLINE double Total(V x) { return hn::GetLane(hn::SumOfLanes(kTag, x)); }

// exp(−x) for x ≥ 0, clamped so that no result is subnormal, which would slow all later arithmetic. Knowing the range
// makes it twice as fast as Highway's Exp: −x = k ln 2 + r, a Taylor series gives exp(r), and k joins its exponent.
HWY_INLINE V Decay(V x) {
  const hn::RebindToSigned<Tag> integers;
  const V rounder = All(0x1.8p52);  // adding it leaves the nearest integer in the low bits
  x = hn::Min(x, All(200));
  const V shifted = hn::NegMulAdd(x, All(std::numbers::log2e), rounder);
  const V r = hn::NegMulSub(shifted - rounder, All(std::numbers::ln2), x);
  const V r2 = r * r;
  V even = All(1.0 / 479001600);
  V odd = All(1.0 / 39916800);
  const auto step = [&](double even_factorial, double odd_factorial) HWY_ATTR {
    even = hn::MulAdd(even, r2, All(1 / even_factorial));
    odd = hn::MulAdd(odd, r2, All(1 / odd_factorial));
  };
  step(3628800, 362880);
  step(40320, 5040);
  step(720, 120);
  step(24, 6);
  step(2, 1);
  const V series = hn::MulAdd(hn::MulAdd(even, r, odd), r, All(1));
  return hn::BitCast(kTag, hn::BitCast(integers, series) + hn::ShiftLeft<52>(hn::BitCast(integers, shifted)));
}

// One tile of the job's first set, padded with zeros, and of its gradient.
class Tile {
 public:
  Tile(const Job& job, Size scratch_columns)
      : job_(job), memory_(hwy::AllocateAligned<double>((2 * job.a.cols + scratch_columns + 1) * kTile)) {}

  // Moves to the next tile, if there is one.
  bool Next() {
    const Columns& a = job_.a;
    for (Size c = 0; job_.weights != nullptr && count_ > 0 && c < a.cols; ++c) {
      std::memcpy(job_.out + c * a.rows + first_, gradient() + c * kTile, count_ * sizeof(double));
    }
    first_ += count_;
    count_ = std::min(kTile, a.rows - first_);
    if (count_ == 0) return false;
    std::memset(memory_.get(), 0, (2 * a.cols + 1) * kTile * sizeof(double));
    for (Size c = 0; c < a.cols; ++c) {
      std::memcpy(memory_.get() + c * kTile, a.data + c * a.stride + first_, count_ * sizeof(double));
    }
    return true;
  }

  const double* features() const { return memory_.get(); }
  double* gradient() { return memory_.get() + job_.a.cols * kTile; }
  double* scratch() { return spare() + kTile; }

  HWY_INLINE const double* Weights(Size j) {
    const double* column = job_.weights + j * job_.a.rows + first_;
    if (count_ == kTile) return column;
    std::memcpy(spare(), column, count_ * sizeof(double));
    return spare();
  }

  HWY_INLINE void AddToColumn(Size j, const V (&values)[kVectors]) {
    double* out = job_.out + j * job_.a.rows + first_;
    if (count_ == kTile) {
      SONDE_EACH_VECTOR Put(At(out, 0, v) + values[v], out, 0, v);
      return;
    }
    double* padded = spare();
    SONDE_EACH_VECTOR Put(values[v], padded, 0, v);
    for (Size i = 0; i < count_; ++i) out[i] += padded[i];
  }

 private:
  double* spare() { return memory_.get() + 2 * job_.a.cols * kTile; }

  const Job& job_;
  hwy::AlignedFreeUniquePtr<double[]> memory_;
  Size first_ = 0;
  Size count_ = 0;
};

struct Shape {
  V value;
  V slope;      // by r²
  V log_shape;  // by the logarithm of the shape
};

template <Profile kProfile>
HWY_INLINE Shape Evaluate(V r2, double shape) {
  const V zero = All(0);
  if constexpr (kProfile == Profile::kRbf) {
    const V e = Decay(All(0.5) * r2);
    return {e, All(-0.5) * e, zero};
  } else if constexpr (kProfile == Profile::kMatern12) {
    const V r = hn::Sqrt(r2);
    const V e = Decay(r);
    return {e, All(-0.5) * e / hn::Max(r, All(1e-30)), zero};
  } else if constexpr (kProfile == Profile::kMatern32) {
    const V r = hn::Sqrt(All(3) * r2);
    const V e = Decay(r);
    return {hn::MulAdd(r, e, e), All(-1.5) * e, zero};
  } else if constexpr (kProfile == Profile::kMatern52) {
    const V r = hn::Sqrt(All(5) * r2);
    const V e = Decay(r);
    const V once = hn::MulAdd(r, e, e);
    return {hn::MulAdd(All(5.0 / 3) * r2, e, once), All(-5.0 / 6) * once, zero};
  } else {
    const V t = All(0.5 / shape) * r2;
    const V power = All(shape) * hn::Log1p(kTag, t);
    const V e = Decay(power);
    const V ratio = e / (All(1) + t);
    return {e, All(-0.5) * ratio, All(shape) * t * ratio - power * e};
  }
}

template <Profile kProfile>
void RunProfile(const Radial& kernel, Job& job) {
  const Columns b = job.b;
  const double* labels = kernel.label_distances.data();
  V value = All(0);
  V log_shape = All(0);
  for (Tile tile(job, 0); tile.Next();) {
    const double* a = tile.features();
    double* gradient = tile.gradient();
    for (Size j = 0; j < b.rows; ++j) {
      V r2[kVectors];
      SONDE_EACH_VECTOR r2[v] = All(0);
      for (Size c = 1; c < b.cols; ++c) {
        const V there = All(b.data[c * b.stride + j]);
        if (labels[c - 1] > 0) {
          SONDE_EACH_VECTOR r2[v] += hn::IfThenZeroElse(At(a, c, v) == there, All(labels[c - 1]));
        } else {
          SONDE_EACH_VECTOR r2[v] = hn::MulAdd(At(a, c, v) - there, At(a, c, v) - there, r2[v]);
        }
      }
      const V amplitude = All(b.data[j]);
      if (job.weights == nullptr) {
        SONDE_EACH_VECTOR r2[v] = Evaluate<kProfile>(r2[v], kernel.shape).value * At(a, 0, v) * amplitude;
        tile.AddToColumn(j, r2);
        continue;
      }
      const double* weights = tile.Weights(j);
      V slope[kVectors];
      SONDE_EACH_VECTOR {
        const Shape shape = Evaluate<kProfile>(r2[v], kernel.shape);
        const V weight = At(weights, 0, v) * amplitude;
        const V both = weight * At(a, 0, v);
        Put(hn::MulAdd(weight, shape.value, At(gradient, 0, v)), gradient, 0, v);
        value = hn::MulAdd(both, shape.value, value);
        log_shape = hn::MulAdd(both, shape.log_shape, log_shape);
        slope[v] = All(2) * both * shape.slope;
      }
      for (Size c = 1; c < b.cols; ++c) {
        const V there = All(b.data[c * b.stride + j]);
        if (labels[c - 1] > 0) {
          SONDE_EACH_VECTOR {
            const V quarter = hn::IfThenZeroElse(At(a, c, v) == there, All(labels[c - 1] / 4));
            Put(hn::MulAdd(slope[v], quarter, At(gradient, c, v)), gradient, c, v);
          }
        } else {
          SONDE_EACH_VECTOR Put(hn::MulAdd(slope[v], At(a, c, v) - there, At(gradient, c, v)), gradient, c, v);
        }
      }
    }
  }
  job.value += Total(value);
  job.log_shape += Total(log_shape);
}

void RunRadial(const Radial& kernel, Job& job) {
  switch (kernel.profile) {
    case Profile::kRbf:
      return RunProfile<Profile::kRbf>(kernel, job);
    case Profile::kMatern12:
      return RunProfile<Profile::kMatern12>(kernel, job);
    case Profile::kMatern32:
      return RunProfile<Profile::kMatern32>(kernel, job);
    case Profile::kMatern52:
      return RunProfile<Profile::kMatern52>(kernel, job);
    case Profile::kRationalQuadratic:
      return RunProfile<Profile::kRationalQuadratic>(kernel, job);
  }
}

void RunAnova(const Anova& kernel, Job& job) {
  const Columns b = job.b;
  const Size count = kernel.factors.size();
  const Anova::Factor* factors = kernel.factors.data();
  const V one = All(1);
  const V interaction = All(kernel.interaction);
  V value = All(0);
  for (Tile tile(job, count); tile.Next();) {
    const double* a = tile.features();
    double* gradient = tile.gradient();
    double* kept = tile.scratch();
    for (Size j = 0; j < b.rows; ++j) {
      V sum[kVectors];
      SONDE_EACH_VECTOR sum[v] = All(0);
      for (Size f = 0, c = 0; f < count; ++f) {
        const Anova::Factor& factor = factors[f];
        V k[kVectors];
        if (factor.labels > 0) {
          const V there = All(b.data[c * b.stride + j]);
          const V differ = All(-factor.weight / (factor.labels - 1));
          SONDE_EACH_VECTOR k[v] = hn::IfThenElse(At(a, c, v) == there, All(factor.weight), differ);
          ++c;
        } else {
          SONDE_EACH_VECTOR k[v] = All(0);
          for (const Size end = c + factor.width; c < end; ++c) {
            const V there = All(b.data[c * b.stride + j]);
            SONDE_EACH_VECTOR k[v] = hn::MulAdd(At(a, c, v), there, k[v]);
          }
        }
        SONDE_EACH_VECTOR sum[v] = hn::MulAdd(k[v], hn::MulAdd(interaction, sum[v], one), sum[v]);
        if (job.weights != nullptr) SONDE_EACH_VECTOR Put(k[v], kept, f, v);
      }
      if (job.weights == nullptr) {
        tile.AddToColumn(j, sum);
        continue;
      }
      const double* weights = tile.Weights(j);
      V product[kVectors];
      SONDE_EACH_VECTOR {
        value = hn::MulAdd(At(weights, 0, v), sum[v], value);
        product[v] = At(weights, 0, v) * hn::MulAdd(interaction, sum[v], one);
      }
      for (Size f = 0, c = 0; f < count; ++f) {
        V others[kVectors];
        SONDE_EACH_VECTOR others[v] = product[v] / hn::MulAdd(interaction, At(kept, f, v), one);
        if (factors[f].labels > 0) {
          SONDE_EACH_VECTOR Put(hn::MulAdd(others[v], All(0.5) * At(kept, f, v), At(gradient, c, v)), gradient, c, v);
          ++c;
          continue;
        }
        for (const Size end = c + factors[f].width; c < end; ++c) {
          const V there = All(b.data[c * b.stride + j]);
          SONDE_EACH_VECTOR Put(hn::MulAdd(others[v], there, At(gradient, c, v)), gradient, c, v);
        }
      }
    }
  }
  job.value += Total(value);
}

void RunFill(double value, double* out, Size count) {
  Size i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(All(value), kTag, out + i);
  for (; i < count; ++i) out[i] = value;
}

void RunSquares(const Columns& a, const double* weights, double* out) {
  for (Size c = 0; c < a.cols; ++c) {
    const double* column = a.data + c * a.stride;
    const double weight = weights == nullptr ? 1 : weights[c];
    Size i = 0;
    for (; i + kLanes <= a.rows; i += kLanes) {
      const V x = hn::LoadU(kTag, column + i);
      hn::StoreU(hn::MulAdd(All(weight) * x, x, hn::LoadU(kTag, out + i)), kTag, out + i);
    }
    for (; i < a.rows; ++i) out[i] += weight * column[i] * column[i];
  }
}

}  // namespace sonde::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonde::loops {

HWY_EXPORT(RunRadial);
HWY_EXPORT(RunAnova);
HWY_EXPORT(RunFill);
HWY_EXPORT(RunSquares);

void Run(const Radial& kernel, Job& job) { HWY_DYNAMIC_DISPATCH(RunRadial)(kernel, job); }
void Run(const Anova& kernel, Job& job) { HWY_DYNAMIC_DISPATCH(RunAnova)(kernel, job); }
void Fill(double value, double* out, std::ptrdiff_t count) { HWY_DYNAMIC_DISPATCH(RunFill)(value, out, count); }
void AddSquares(const Columns& a, const double* weights, double* out) {
  HWY_DYNAMIC_DISPATCH(RunSquares)(a, weights, out);
}

}  // namespace sonde::loops
#endif
