#include "matrix/matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace buna {

Matrix::Matrix(int rows, int cols, std::vector<float> values)
    : rows_(rows), cols_(cols), values_(std::move(values)) {
  BUNA_ASSERT(values_.size() == static_cast<size_t>(rows) * cols);
}

Matrix::Matrix(ConstView source) : Matrix(source.rows, source.cols) {
  for (int r = 0; r < rows_; ++r) std::copy_n(source.row(r), cols_, row(r));
}

bool all_finite(ConstView matrix) {
  for (int r = 0; r < matrix.rows; ++r) {
    const float* row = matrix.row(r);
    if (!std::all_of(row, row + matrix.cols, [](float x) { return std::isfinite(x); })) {
      return false;
    }
  }
  return true;
}

}  // namespace buna
