// SIMD vectors that read like floats, so that lane_math-inl.h serves the CPU too. Highway includes
// this file once for each instruction set.
#if defined(BUNA_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BUNA_LANES_INL_H
#undef BUNA_LANES_INL_H
#else
#define BUNA_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "matrix/scalar_math.h"

#undef BUNA_LANE_FUNCTION
#define BUNA_LANE_FUNCTION HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));

struct Lanes {
  HWY_INLINE Lanes() : v(hn::Zero(Tag())) {}
  HWY_INLINE Lanes(float x) : v(hn::Set(Tag(), x)) {}
  HWY_INLINE Lanes(hn::Vec<Tag> x) : v(x) {}
  hn::Vec<Tag> v;
};

HWY_INLINE Lanes operator+(Lanes a, Lanes b) { return hn::Add(a.v, b.v); }
HWY_INLINE Lanes operator-(Lanes a, Lanes b) { return hn::Sub(a.v, b.v); }
HWY_INLINE Lanes operator*(Lanes a, Lanes b) { return hn::Mul(a.v, b.v); }
HWY_INLINE Lanes operator/(Lanes a, Lanes b) { return hn::Div(a.v, b.v); }
HWY_INLINE Lanes mul_add(Lanes a, Lanes b, Lanes c) { return hn::MulAdd(a.v, b.v, c.v); }
HWY_INLINE Lanes max_of(Lanes a, Lanes b) { return hn::Max(a.v, b.v); }
HWY_INLINE Lanes sqrt_of(Lanes x) { return hn::Sqrt(x.v); }
HWY_INLINE float total_of(Lanes x) { return hn::GetLane(hn::SumOfLanes(Tag(), x.v)); }
HWY_INLINE float largest_of(Lanes x) { return hn::GetLane(hn::MaxOfLanes(Tag(), x.v)); }
HWY_INLINE Lanes if_positive(Lanes x, Lanes then, Lanes otherwise) {
  return hn::IfThenElse(hn::Gt(x.v, hn::Zero(Tag())), then.v, otherwise.v);
}

// Good to two units in the last place. It is zero below -60, which keeps subnormal numbers and
// their slow arithmetic out of later products, and it stops growing at 87. NaN passes through.
HWY_INLINE Lanes exp_of(Lanes x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // leaves a biased exponent in the low bits
  const Lanes bounded = if_positive(x - 87.F, 87.F, x);
  const Lanes shifted = mul_add(bounded, 1.44269504F, kRounder);
  const Lanes n = shifted - kRounder;
  const Lanes r = mul_add(n, 2.12194440e-4F, mul_add(n, -0.693359375F, bounded));
  Lanes series = mul_add(r, 1.F / 720, 1.F / 120);
  series = mul_add(series, r, 1.F / 24);
  series = mul_add(series, r, 1.F / 6);
  series = mul_add(series, r, 0.5F);
  series = mul_add(series, r, 1.F);
  series = mul_add(series, r, 1.F);
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted.v));
  return if_positive(-60.F - x, 0.F, series * Lanes(hn::BitCast(Tag(), exponent)));
}

HWY_INLINE Lanes sigmoid_of(Lanes x) {
  return 1.F / (1.F + exp_of(if_positive(-40.F - x, 40.F, 0.F - x)));
}
HWY_INLINE Lanes tanh_of(Lanes x) { return 1.F - 2.F / (1.F + exp_of(x + x)); }

#include "matrix/lane_math-inl.h"

// A place in an array with a whole vector's worth of elements after it.
struct WholeVector {
  int offset;
  HWY_INLINE Lanes load(const float* array, float /*missing*/ = 0) const {
    return hn::LoadU(Tag(), array + offset);
  }
  HWY_INLINE void store(Lanes x, float* array) const { hn::StoreU(x.v, Tag(), array + offset); }
  // Zeroes the lanes past the array's end.
  HWY_INLINE Lanes only_present(Lanes x) const { return x; }
};

// The same for an array's last few elements. Memory past them is not touched.
struct PartialVector {
  int offset, count;
#if HWY_TARGET == HWY_AVX3  // whose masks keep the other lanes from faulting
  HWY_INLINE Lanes load(const float* array, float missing = 0) const {
    const auto present = hn::FirstN(Tag(), count);
    return hn::IfThenElse(present, hn::MaskedLoad(present, Tag(), array + offset),
                          Lanes(missing).v);
  }
  HWY_INLINE void store(Lanes x, float* array) const {
    hn::BlendedStore(x.v, hn::FirstN(Tag(), count), Tag(), array + offset);
  }
#else
  HWY_NOINLINE Lanes load(const float* array, float missing = 0) const {
    float buffer[kLanes];
    for (int i = 0; i < kLanes; ++i) buffer[i] = i < count ? array[offset + i] : missing;
    return hn::LoadU(Tag(), buffer);
  }
  HWY_NOINLINE void store(Lanes x, float* array) const {
    float buffer[kLanes];
    hn::StoreU(x.v, Tag(), buffer);
    std::copy_n(buffer, count, array + offset);
  }
#endif
  HWY_INLINE Lanes only_present(Lanes x) const {
    return hn::IfThenElseZero(hn::FirstN(Tag(), count), x.v);
  }
};

// Calls body(place) for places that cover [0, size).
template <typename Body>
HWY_INLINE HWY_FLATTEN void for_vectors(int size, const Body& body) {
  int offset = 0;
  for (; offset + kLanes <= size; offset += kLanes) body(WholeVector{offset});
  if (offset < size) body(PartialVector{offset, size - offset});
}

HWY_INLINE float dot(const float* a, const float* b, int size) {
  Lanes sums[4];
  int done = 0;
  for (; done + 4 * kLanes <= size; done += 4 * kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const WholeVector at{done + i * kLanes};
      sums[i] = mul_add(at.load(a), at.load(b), sums[i]);
    }
  }
  for_vectors(size - done,
              [&](auto at) { sums[0] = mul_add(at.load(a + done), at.load(b + done), sums[0]); });
  return total_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// out = alpha * in + beta * out. With beta 0, out is not read.
HWY_INLINE void combine_row(const float* in, float alpha, float beta, float* out, int size) {
  if (beta == 0) {
    for_vectors(size, [=](auto at) { at.store(alpha * at.load(in), out); });
  } else {
    for_vectors(size,
                [=](auto at) { at.store(mul_add(alpha, at.load(in), beta * at.load(out)), out); });
  }
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
