// Sums of products of small integers, for which Highway has no operation. Each 32-bit lane of
// `sums` gains the dot product of its four unsigned bytes in `x` and its four signed bytes in
// `weights`, or of its two signed 16-bit numbers in each. Given the limit on PackedWeights::levels,
// every way of doing so gives the same sums.
#if defined(BUNA_INTEGER_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BUNA_INTEGER_PRODUCTS_INL_H
#undef BUNA_INTEGER_PRODUCTS_INL_H
#else
#define BUNA_INTEGER_PRODUCTS_INL_H
#endif

#include "matrix/cpu/lanes-inl.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {

using IntTag = hn::RebindToSigned<Tag>;
using Ints = hn::Vec<IntTag>;

#undef BUNA_HAS_SHORT_PRODUCTS
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// Given intrinsics, GCC interleaves a tile's products until its sums no longer fit in registers.
struct ByteProducts {
  static HWY_INLINE Ints add(Ints sums, Ints x, Ints weights) {
    const Ints ones = hn::Set(IntTag(), 0x10001);
    Ints products;
    asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+v"(sums.raw), "=&v"(products.raw)
        : "v"(x.raw), "v"(weights.raw), "v"(ones.raw));
    return sums;
  }
};

// VNNI is no target of Highway's, and its intrinsics would need one.
struct FusedByteProducts {
  static bool available() {
    unsigned a = 0, b = 0, c = 0, d = 0;
    constexpr bool kWide = HWY_TARGET == HWY_AVX3;
    __get_cpuid_count(7, kWide ? 0 : 1, &a, &b, &c, &d);
    return (kWide ? c & bit_AVX512VNNI : a & bit_AVXVNNI) != 0;
  }
  static HWY_INLINE Ints add(Ints sums, Ints x, Ints weights) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(x.raw), "x"(weights.raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(weights.raw));
#endif
    return sums;
  }
};

#define BUNA_HAS_SHORT_PRODUCTS 1

struct ShortProducts {
  static HWY_INLINE Ints add(Ints sums, Ints x, Ints weights) {
    Ints products;
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
        : "+v"(sums.raw), "=&v"(products.raw)
        : "v"(x.raw), "v"(weights.raw));
    return sums;
  }
};

// Where FusedByteProducts is available.
struct FusedShortProducts {
  static HWY_INLINE Ints add(Ints sums, Ints x, Ints weights) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.raw) : "x"(x.raw), "x"(weights.raw));
#else
    asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(weights.raw));
#endif
    return sums;
  }
};

#else

#define BUNA_HAS_SHORT_PRODUCTS 0  // they would be no faster than floats

struct ByteProducts {
  template <int kByte>
  static HWY_INLINE Ints product(Ints x, Ints weights) {
    return hn::Mul(hn::And(hn::ShiftRight<8 * kByte>(x), hn::Set(IntTag(), 0xff)),
                   hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kByte>(weights)));
  }
  static HWY_INLINE Ints add(Ints sums, Ints x, Ints w) {
    return hn::Add(sums, hn::Add(hn::Add(product<0>(x, w), product<1>(x, w)),
                                 hn::Add(product<2>(x, w), product<3>(x, w))));
  }
};

struct FusedByteProducts : ByteProducts {
  static bool available() { return false; }
};

#endif

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
