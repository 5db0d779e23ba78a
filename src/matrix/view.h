// Views of dense and sparse matrices. They own nothing and may point to host or device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "base/host_device.h"

namespace buna {

// Row-major. `stride` elements lie between the starts of two rows.
template <typename T>
struct BasicView {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  int64_t stride = 0;

  template <typename U, typename = std::enable_if_t<std::is_same_v<U, const T>>>
  BUNA_HOST_DEVICE operator BasicView<U>() const {
    return {data, rows, cols, stride};
  }

  BUNA_HOST_DEVICE bool empty() const { return rows == 0 || cols == 0; }
  BUNA_HOST_DEVICE int64_t size() const { return int64_t{rows} * cols; }
  BUNA_HOST_DEVICE T* row(int64_t r) const { return data + r * stride; }
  BUNA_HOST_DEVICE T& operator()(int64_t r, int c) const { return row(r)[c]; }
  BUNA_HOST_DEVICE BasicView row_range(int first, int count) const {
    return {row(first), count, cols, stride};
  }
  BUNA_HOST_DEVICE BasicView col_range(int first, int count) const {
    return {data + first, rows, count, stride};
  }
};

using View = BasicView<float>;
using ConstView = BasicView<const float>;

// Compressed sparse rows: row r owns the entries offsets[r] to offsets[r + 1] - 1.
struct SparseView {
  const int32_t* offsets = nullptr;
  const int32_t* columns = nullptr;
  const float* values = nullptr;
  int rows = 0;
};

}  // namespace buna
