// A product with weights that stay in shared memory while a kernel runs. Each block holds one tile
// of them, and multiplies by it on the tensor cores, which needs compute capability 8.0. Tiles that
// lie along the inner dimension make partial sums, which meet after the grid's next barrier.
#pragma once

#include <optional>

#include "cudamatrix/cuda/bf16.h"
#include "cudamatrix/cuda/kernels/quad.cuh"
#include "cudamatrix/cuda_device.h"

namespace buna::gpu {

// c += a * b for a 16 x 8 a and an 8 x 8 b in TF32. With g = lane / 4 and t = lane % 4, a lane has
// a(g, t), a(g + 8, t), a(g, t + 4), a(g + 8, t + 4); b(t, g), b(t + 4, g); and columns 2t and
// 2t + 1 of c's rows g and g + 8.
__device__ inline void warp_product(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
#ifndef __CUDACC__
  emulated_mma_m16n8k8(c, a, b);
#elif __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  __trap();
#endif
}

// The card's NaN is all ones, which adding half a unit would carry into a zero.
__device__ inline uint32_t to_tf32(float value) {
  return (__float_as_uint(value) + (value == value ? 0x1000U : 0U)) & ~0x1fffU;
}

__device__ inline uint32_t rest_of_tf32(float value) {
  return to_tf32(value - __uint_as_float(to_tf32(value)));
}

// With `precise`, two more products take in what rounding lost, to about single precision.
__device__ inline void warp_product(float (&c)[4], const Quad& a, float b0, float b1,
                                    bool precise) {
  const uint32_t left[4] = {to_tf32(a[0]), to_tf32(a[1]), to_tf32(a[2]), to_tf32(a[3])};
  const uint32_t right[2] = {to_tf32(b0), to_tf32(b1)};
  warp_product(c, left, right);
  if (!precise) return;
  const uint32_t left_rest[4] = {rest_of_tf32(a[0]), rest_of_tf32(a[1]), rest_of_tf32(a[2]),
                                 rest_of_tf32(a[3])};
  const uint32_t right_rest[2] = {rest_of_tf32(b0), rest_of_tf32(b1)};
  warp_product(c, left_rest, right);
  warp_product(c, left, right_rest);
}

class ResidentProduct {
 public:
  // Of a matrix and `weights`, or with `transpose` weights', shared among `blocks`. Nothing if that
  // takes more of them. The tile starts `shared_offset` floats into the shared memory. In bf16
  // it takes half the room, and is widened to TF32 as it is read.
  static std::optional<ResidentProduct> plan(ConstView weights, bool transpose,
                                             GpuPrecision precision, int blocks,
                                             int shared_offset) {
    ResidentProduct plan;
    plan.weights_ = weights;
    plan.transpose_ = transpose;
    plan.precise_ = precision == GpuPrecision::kFp32;
    plan.halved_ = precision == GpuPrecision::kBf16;
    plan.cols_ = transpose ? weights.rows : weights.cols;
    plan.depth_ = transpose ? weights.cols : weights.rows;
    plan.parts_ = divide_up(plan.depth_, kMostTileDepth);
    if (plan.parts_ > blocks) return std::nullopt;
    plan.tile_depth_ = divide_up(plan.depth_, plan.parts_ * kWarp) * kWarp;
    plan.tile_cols_ = divide_up(plan.cols_, blocks / plan.parts_ * kPatchCols) * kPatchCols;
    plan.shared_offset_ = shared_offset;
    return plan;
  }

  int shared_end() const { return shared_offset_ + tile_cols_ * tile_stride() / (halved_ ? 2 : 1); }
  // Gives it room for the partial sums of so many rows.
  size_t partial_floats(int rows) const { return size_t{1} * rows * parts_ * padded_cols(); }
  void set_partial_sums(float* memory) { partial_ = memory; }

  // Every thread of the grid must call these two, with a barrier in between.
  __device__ void load() const {
    const Place place = own_place();
    float* tile = dynamic_shared<float>() + shared_offset_;
    share_in_block(tile_cols_ * tile_depth_, [&](int i) {
      // Neighbouring threads read neighbouring weights.
      const int c = transpose_ ? i / tile_depth_ : i % tile_cols_;
      const int k = transpose_ ? i % tile_depth_ : i / tile_cols_;
      const int col = place.first_col + c, inner = place.part * tile_depth_ + k;
      const float weight = col >= cols_ || inner >= depth_ ? 0
                           : transpose_                    ? weights_(col, inner)
                                                           : weights_(inner, col);
      if (halved_) {
        reinterpret_cast<Bf16*>(tile)[c * tile_stride() + k] = to_bf16(weight);
      } else {
        tile[c * tile_stride() + k] = weight;
      }
    });
  }

  __device__ void multiply(ConstView in) const {
    const Place place = own_place();
    const int across = tile_cols_ / kPatchCols, patches = divide_up(in.rows, kPatchRows) * across;
    const int warp = threadIdx.x / kWarp, warps = blockDim.x / kWarp;
    for (int i = warp * place.copies + place.copy; i < patches; i += warps * place.copies) {
      multiply_patch(in, place, i / across * kPatchRows, i % across * kPatchCols);
    }
  }

  __device__ float result(int r, int c) const {
    float sum = 0;
    for (int part = 0; part < parts_; ++part) sum += partial_row(r, part)[c];
    return sum;
  }

 private:
  static constexpr int kMostTileDepth = 256;
  static constexpr int kPatchRows = 16, kPatchCols = 32;  // what a warp makes at a time

  // Spare blocks hold further copies of the tiles, and share the rows.
  struct Place {
    int part, first_col;
    int copy, copies;
  };

  // Eight lanes read 16 floats of two columns at once, which this puts in different banks.
  BUNA_HOST_DEVICE int tile_stride() const { return tile_depth_ + 16; }
  BUNA_HOST_DEVICE int padded_cols() const { return divide_up(cols_, tile_cols_) * tile_cols_; }
  __device__ float* partial_row(int r, int part) const {
    return partial_ + (int64_t{r} * parts_ + part) * padded_cols();
  }

  __device__ Place own_place() const {
    const int tiles = parts_ * divide_up(cols_, tile_cols_), block = blockIdx.x,
              tile = block % tiles;
    return {tile % parts_, tile / parts_ * tile_cols_, block / tiles,
            divide_up(gridDim.x - tile, tiles)};
  }

  __device__ Quad weights_at(int col, int k) const {
    const float* tile = dynamic_shared<float>() + shared_offset_;
    const int quad = (col * tile_stride() + k) / 4;
    if (!halved_) return reinterpret_cast<const Quad*>(tile)[quad];
    const BasicQuad<Bf16> halves = reinterpret_cast<const BasicQuad<Bf16>*>(tile)[quad];
    return make_quad(
        [&](int i) { return __uint_as_float(static_cast<uint32_t>(halves[i]) << 16); });
  }

  // A sum's terms may come in any order, so a lane takes four neighbours along the inner dimension
  // of both operands, and gives two to each of two products.
  __device__ void multiply_patch(ConstView in, Place place, int first_row, int first_col) const {
    const int g = threadIdx.x % kWarp / 4, t = threadIdx.x % 4;
    const auto input = [&](int r, int k) {
      const int inner = place.part * tile_depth_ + k;
      return r < in.rows && inner < depth_ ? load_quad(in, r, inner / 4) : Quad{};
    };
    float sums[kPatchCols / 8][4] = {};
    for (int k = 4 * t; k < tile_depth_; k += 16) {
      const Quad upper = input(first_row + g, k), lower = input(first_row + g + 8, k);
      for (int j = 0; j < kPatchCols / 8; ++j) {
        const Quad w = weights_at(first_col + g + 8 * j, k);
        warp_product(sums[j], {{upper[0], lower[0], upper[1], lower[1]}}, w[0], w[1], precise_);
        warp_product(sums[j], {{upper[2], lower[2], upper[3], lower[3]}}, w[2], w[3], precise_);
      }
    }
    for (int i = 0; i < 4; ++i) {
      const int r = first_row + g + i / 2 * 8;
      if (r >= in.rows) continue;
      float* out = partial_row(r, place.part) + place.first_col + first_col + 2 * t + i % 2;
      for (int j = 0; j < kPatchCols / 8; ++j) out[8 * j] = sums[j][i];
    }
  }

  ConstView weights_;
  bool transpose_ = false, precise_ = false, halved_ = false;
  int cols_ = 0, depth_ = 0;
  int parts_ = 0, tile_cols_ = 0, tile_depth_ = 0;
  int shared_offset_ = 0;
  float* partial_ = nullptr;
};

}  // namespace buna::gpu
