// Copies of matrices in bfloat16, which tensor cores multiply twice as fast as TF32.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "cudamatrix/cuda/stream.h"
#include "matrix/device_array.h"

namespace buna::gpu {

// The upper half of a float.
enum class Bf16 : uint16_t {};
using Bf16View = BasicView<Bf16>;

// To the nearest, and in a tie to the even one.
BUNA_HOST_DEVICE inline Bf16 to_bf16(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return Bf16{0x7fc0};  // NaN
  return static_cast<Bf16>((bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

class Bf16Matrix {
 public:
  explicit Bf16Matrix(Device& device) : memory_(device) {}

  // The contents are undefined.
  Bf16View resize(int rows, int cols) {
    memory_.resize(rows * padded_stride(cols));
    return {memory_.data(), rows, cols, padded_stride(cols)};
  }
  Bf16View assign(const Stream& stream, ConstView values);

 private:
  DeviceArray<Bf16> memory_;
};

// The operands of the last product. A layer's derivative meets several matrices in a row, and is
// rounded only once. Any other work on the stream may have changed them, so then they are
// forgotten.
class RoundedOperands {
 public:
  RoundedOperands(Device& device, const Stream& stream)
      : stream_(stream), slots_{Slot{Bf16Matrix(device)}, Slot{Bf16Matrix(device)}} {}

  std::pair<Bf16View, Bf16View> round(ConstView a, ConstView b);
  // Must be told the result of each product.
  void note_write(ConstView written);
  void forget();

 private:
  struct Slot {
    Bf16Matrix memory;
    ConstView source = {};
    Bf16View rounded = {};

    bool holds(ConstView values) const;
    Bf16View get(const Stream& stream, ConstView values);
  };

  const Stream& stream_;
  int64_t stream_uses_ = 0;
  std::array<Slot, 2> slots_;
};

}  // namespace buna::gpu
