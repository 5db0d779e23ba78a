// Matrices in host memory.
#pragma once

#include <cstdint>
#include <vector>

#include "matrix/view.h"

namespace buna {

// Dense and row-major, with no gaps between rows.
class Matrix {
 public:
  Matrix() = default;
  Matrix(int rows, int cols, float value = 0)
      : rows_(rows), cols_(cols), values_(static_cast<size_t>(rows) * cols, value) {}
  // `values` holds rows * cols numbers.
  Matrix(int rows, int cols, std::vector<float> values);
  explicit Matrix(ConstView source);

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  bool empty() const { return values_.empty(); }
  float* row(int r) { return view().row(r); }
  const float* row(int r) const { return view().row(r); }
  float& operator()(int r, int c) { return row(r)[c]; }
  float operator()(int r, int c) const { return row(r)[c]; }
  std::vector<float>& values() { return values_; }
  const std::vector<float>& values() const { return values_; }
  View view() { return {values_.data(), rows_, cols_, cols_}; }
  ConstView view() const { return {values_.data(), rows_, cols_, cols_}; }

 private:
  int rows_ = 0, cols_ = 0;
  std::vector<float> values_;
};

bool all_finite(ConstView matrix);

// Compressed sparse rows, built a row at a time.
struct SparseMatrix {
  int cols = 0;
  std::vector<int32_t> offsets{0};
  std::vector<int32_t> columns;
  std::vector<float> values;

  int rows() const { return static_cast<int>(offsets.size()) - 1; }
  void add(int32_t column, float value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { offsets.push_back(static_cast<int32_t>(columns.size())); }
  SparseView view() const { return {offsets.data(), columns.data(), values.data(), rows()}; }
};

}  // namespace buna
