#include "matrix/cpu/patch_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/patch_product.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// Goes through a list of offsets without dividing.
class Walk {
 public:
  explicit Walk(const Offsets& offsets) : offsets_(offsets) {}

  HWY_INLINE int64_t next() {
    const int64_t offset = run_start_ + place_ * offsets_.step;
    if (++place_ == offsets_.length) {
      place_ = 0;
      run_start_ += offsets_.run_stride;
    }
    return offset;
  }

 private:
  Offsets offsets_;
  int64_t run_start_ = 0;
  int place_ = 0;
};

// A tile of the result stays in registers. The loops run at least once, which lets the compiler
// keep it there.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tile(const float* const* left_rows, const Offsets& depth,
                                const float* right, const float* bias, float* const* out,
                                bool add) {
  const float* left[Rows];
  hn::Vec<Tag> sums[Rows][Vectors];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    left[r] = left_rows[r];
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) sums[r][v] = WholeVector{v * kLanes}.load(bias).v;
  }
  const int64_t step = depth.step, run_size = int64_t{depth.length} * Vectors * kLanes;
  const int64_t gap = depth.run_stride - depth.length * step;
  const float* const end = right + depth.runs * run_size;
  int64_t at = 0;
  do {
    const float* const run_end = right + run_size;
    do {
      hn::Vec<Tag> factors[Vectors];
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v, right += kLanes) factors[v] = hn::LoadU(Tag(), right);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const hn::Vec<Tag> x = hn::Set(Tag(), left[r][at]);
#pragma GCC unroll 2
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(x, factors[v], sums[r][v]);
      }
      at += step;
    } while (right != run_end);
    at += gap;
  } while (right != end);
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    float* row = out[r];
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) {
      const WholeVector place{v * kLanes};
      place.store(add ? Lanes(sums[r][v]) + place.load(row) : sums[r][v], row);
    }
  }
}

// A tile that overhangs the result repeats its first row, and goes through a buffer.
template <int Rows, int Vectors>
void multiply_tiles(const PatchProduct& product) {
  constexpr int kWidth = Vectors * kLanes;
  static constexpr float kZeros[kWidth] = {};
  const Panels& right = product.right;
  const int depth = product.depth.size();
  float buffer[Rows][kWidth];
  float* buffer_rows[Rows];
  for (int r = 0; r < Rows; ++r) buffer_rows[r] = buffer[r];

  for (int col = 0; col < right.cols; col += kWidth) {
    const int cols = std::min(kWidth, right.cols - col);
    const float* panel = right.panel(col);
    const float* bias = right.depth > depth ? panel + int64_t{depth} * kWidth : kZeros;
    Walk left_walk(product.rows), out_walk(product.out_rows);
    for (int remaining = product.rows.size(); remaining > 0; remaining -= Rows) {
      const int rows = std::min(Rows, remaining);
      const float* left[Rows];
      float* out[Rows];
      for (int r = 0; r < rows; ++r) {
        left[r] = product.image + left_walk.next();
        out[r] = product.out + out_walk.next() + col;
      }
      if (rows == Rows && cols == kWidth) {
        multiply_tile<Rows, Vectors>(left, product.depth, panel, bias, out, product.add);
        continue;
      }
      std::fill(left + rows, left + Rows, left[0]);
      multiply_tile<Rows, Vectors>(left, product.depth, panel, bias, buffer_rows, false);
      for (int r = 0; r < rows; ++r) combine_row(buffer[r], 1, product.add ? 1 : 0, out[r], cols);
    }
  }
}

}  // namespace

int panel_width(int cols) { return cols <= kLanes ? kLanes : 2 * kLanes; }

void set_panel_rows(const Panels& panels, int first, int count, const float* from, int64_t k_stride,
                    int64_t col_stride) {
  const int width = panels.width;
  for (int col = 0; col < panels.cols; col += width) {
    const int cols = std::min(width, panels.cols - col);
    float* to = panels.panel(col) + int64_t{first} * width;
    for (int k = 0; k < count; ++k, to += width) {
      const float* row = from + k * k_stride + col * col_stride;
      if (col_stride == 1 && cols == width) {
        for (WholeVector at{0}; at.offset < width; at.offset += kLanes) at.store(at.load(row), to);
      } else {
        for (int c = 0; c < width; ++c) to[c] = c < cols ? row[c * col_stride] : 0;
      }
    }
  }
}

void multiply_patches_impl(const PatchProduct& product) {
  (product.right.width == kLanes ? multiply_tiles<8, 1> : multiply_tiles<6, 2>)(product);
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

HWY_EXPORT(panel_width);
HWY_EXPORT(set_panel_rows);
HWY_EXPORT(multiply_patches_impl);

Panels::Panels(int depth, int cols)
    : depth(depth), cols(cols), width(HWY_DYNAMIC_DISPATCH(panel_width)(cols)) {}

void Panels::set_rows(int first, int count, const float* from, int64_t k_stride,
                      int64_t col_stride) const {
  HWY_DYNAMIC_DISPATCH(set_panel_rows)(*this, first, count, from, k_stride, col_stride);
}

void multiply_patches(const PatchProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiply_patches_impl)(product);
}

}  // namespace buna::cpu
#endif
