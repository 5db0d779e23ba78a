// The product behind a convolution and both its gradients. Its left operand, the matrix of an
// image's patches, is never written out: element (window, tap) is read from the image, at the sum
// of the window's offset and the tap's. So the transpose costs nothing either.
#pragma once

#include <cstdint>

#include "matrix/cpu/context.h"

namespace buna::cpu {

// A list of offsets: `runs` runs of `length` each.
struct Offsets {
  int runs, length;
  int64_t run_stride, step;

  int size() const { return runs * length; }
};

// A depth x cols matrix as panels of `width` columns, each row-major and padded with zeros.
struct Panels {
  // Chooses the width, and leaves `data` to the caller.
  Panels(int depth, int cols);

  int padded_cols() const { return static_cast<int>(divide_up(cols, width)) * width; }
  int64_t size() const { return int64_t{depth} * padded_cols(); }
  // The panel that begins with this column.
  float* panel(int col) const { return data + int64_t{col} * depth; }

  // Element (k, col) is from[k * k_stride + col * col_stride], for `count` values of k from
  // `first`.
  void set_rows(int first, int count, const float* from, int64_t k_stride,
                int64_t col_stride) const;

  int depth, cols, width;
  float* data = nullptr;
};

// For each i, with the offsets rows[i] and out_rows[i]:
//
//   out[out_rows[i] + col] = the sum over k of image[rows[i] + depth[k]] * right(k, col)
//
// If `right` has one more row, that is added as a bias. The depth is not empty.
struct PatchProduct {
  const float* image;
  Offsets rows, depth;
  Panels right;
  float* out;
  Offsets out_rows;
  bool add = false;  // to what `out` holds
};

// Runs on the calling thread.
void multiply_patches(const PatchProduct& product);

}  // namespace buna::cpu
