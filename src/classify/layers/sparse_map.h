#pragma once

#include "matrix/device_array.h"

namespace buna {

// Rows that are weighted sums of other rows: a lookup, a pool, a window, a change of order. The
// host lists them for each minibatch. The gradient goes back through the transpose, so it is a
// gather too, and its sums have one order on any device.
class SparseMap {
 public:
  explicit SparseMap(Device& device) : device_(device), forward_(device), backward_(device) {}

  // An empty matrix, whose columns are the rows of the input. Fill it, then upload().
  SparseMatrix& begin();
  void upload() { upload(matrix_); }
  // In place of those two. `matrix` must last for as long as the map is applied.
  void upload(const SparseMatrix& matrix) {
    uploaded_ = &matrix;
    forward_.upload(matrix);
  }
  SparseView view() const { return forward_.view(); }

  // out = map * in + beta * out. With beta 0, out is not read.
  void apply(ConstView in, View out, float beta = 0) const;
  void apply_transposed(ConstView in, View out, float beta = 0);

 private:
  bool crowded(ConstView in, ConstView out) const;

  Device& device_;
  const SparseMatrix* uploaded_ = nullptr;
  SparseMatrix matrix_, transposed_;
  DeviceSparseMatrix forward_, backward_;
};

}  // namespace buna
