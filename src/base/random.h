// Random numbers that are the same with every standard library, unlike <random>'s distributions.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "base/host_device.h"

namespace buna {

// Scrambles two numbers into one with SplitMix64's finalizer. Use it to derive independent seeds,
// or as a generator without state: mix(seed, counter).
BUNA_HOST_DEVICE inline uint64_t mix(uint64_t seed, uint64_t counter) {
  uint64_t x = seed + (counter + 1) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

class Random {
 public:
  explicit Random(uint64_t seed) : seed_(mix(seed, 0)) {}

  uint64_t bits() { return mix(seed_, counter_++); }
  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  // In [0, n).
  uint64_t below(uint64_t n) {
    return static_cast<uint64_t>((static_cast<__uint128_t>(bits()) * n) >> 64);
  }
  double gaussian() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  }
  template <typename Container>
  void shuffle(Container& items) {
    for (uint64_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  uint64_t seed_;
  uint64_t counter_ = 0;
};

}  // namespace buna
