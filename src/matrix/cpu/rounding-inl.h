// Products of operands that are rounded to 16-bit integers, of which one instruction multiplies
// twice as many as of floats. Each row of the left operand and each column of the right one is
// scaled to the same length. So no sum can overflow, by Cauchy-Schwarz, and at a depth of 256 an
// element is off by 1/7000 of their root mean square, which is about what TF32 loses.
//
// Two neighbours along the depth make a pair, which is stored in the place of one float.
#if defined(BUNA_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BUNA_ROUNDING_INL_H
#undef BUNA_ROUNDING_INL_H
#else
#define BUNA_ROUNDING_INL_H
#endif

#include <hwy/cache_control.h>

#include "matrix/cpu/integer_products-inl.h"
#include "matrix/view.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {

constexpr float kRoundedLength = 32000;
constexpr float kLeastSquaredLength = 1e-30F;  // keeps the scales finite, and the sums normal

constexpr int pairs_in(int depth) { return (depth + 1) / 2; }

// What one level is worth.
HWY_INLINE float step_of_row(const float* row, int depth) {
  return std::sqrt(dot(row, row, depth) + kLeastSquaredLength) / kRoundedLength;
}

// Writes whole vectors.
HWY_INLINE void round_row(const float* row, int depth, float step, float* pairs) {
  const Lanes inverse = 1 / step;
  const hn::Rebind<int16_t, Tag> shorts;
  for_vectors(depth, [&](auto at) {
    hn::StoreU(hn::DemoteTo(shorts, hn::NearestInt((at.load(row) * inverse).v)), shorts,
               reinterpret_cast<int16_t*>(pairs) + at.offset);
  });
}

// Fills whole vectors of `steps` and of `inverses`.
HWY_INLINE void measure_columns(ConstView source, float* steps, float* inverses) {
  const int cols = (source.cols + kLanes - 1) / kLanes * kLanes;
  std::fill_n(steps, cols, kLeastSquaredLength);
  for (int k = 0; k < source.rows; ++k) {
    const float* row = source.row(k);
    for_vectors(source.cols, [=](auto at) {
      hwy::Prefetch(row + 8 * source.stride + at.offset);
      const WholeVector whole{at.offset};
      const Lanes x = at.load(row);
      whole.store(mul_add(x, x, whole.load(steps)), steps);
    });
  }
  for (WholeVector at{0}; at.offset < cols; at.offset += kLanes) {
    const Lanes step = sqrt_of(at.load(steps)) * (1 / kRoundedLength);
    at.store(step, steps);
    at.store(1.F / step, inverses);
  }
}

// The pairs of rows 2 * pair and 2 * pair + 1, in whole vectors.
HWY_INLINE void round_two_rows(ConstView source, int pair, const float* inverses, float* out) {
  const bool alone = 2 * pair + 1 == source.rows;
  const float *first = source.row(int64_t{2} * pair),
              *second = alone ? first : first + source.stride;
  const Ints second_bits = hn::Set(IntTag(), alone ? 0 : -1);
  for_vectors(source.cols, [=](auto at) {
    const WholeVector whole{at.offset};
    const Lanes inverse = whole.load(inverses);
    const Ints low = hn::NearestInt((at.load(first) * inverse).v);
    const Ints high = hn::And(hn::NearestInt((at.load(second) * inverse).v), second_bits);
    const Ints both = hn::Or(hn::And(low, hn::Set(IntTag(), 0xffff)), hn::ShiftLeft<16>(high));
    whole.store(hn::BitCast(Tag(), both), out);
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
