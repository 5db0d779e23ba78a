#include "matrix/matrix.h"

#include <algorithm>
#include <cfloat>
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
    int finite = 0;  // counting vectorizes, as a search would not
#pragma omp simd reduction(+ : finite)
    for (int c = 0; c < matrix.cols; ++c) finite += std::abs(row[c]) <= FLT_MAX ? 1 : 0;
    if (finite != matrix.cols) return false;
  }
  return true;
}

}  // namespace buna
