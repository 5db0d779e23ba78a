#include "classify/layers/sparse_map.h"

#include <numeric>

namespace buna {

SparseMatrix& SparseMap::begin(int input_rows) {
  matrix_.cols = input_rows;
  matrix_.offsets.assign(1, 0);
  matrix_.columns.clear();
  matrix_.values.clear();
  return matrix_;
}

void SparseMap::apply_transposed(ConstView in, View out, float beta) {
  // A counting sort. Each row's offset is kept one place late, and moves to the row's end.
  std::vector<int32_t>& offsets = transposed_.offsets;
  offsets.assign(matrix_.cols + 2, 0);
  for (const int32_t column : matrix_.columns) ++offsets[column + 2];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  transposed_.columns.resize(matrix_.columns.size());
  transposed_.values.resize(matrix_.values.size());
  const SparseView from = matrix_.view();
  for (int row = 0; row < from.rows; ++row) {
    for (int e = from.offsets[row], end = from.offsets[row + 1]; e < end; ++e) {
      const int32_t place = offsets[from.columns[e] + 1]++;
      transposed_.columns[place] = row;
      transposed_.values[place] = from.values[e];
    }
  }
  offsets.pop_back();
  backward_.upload(transposed_);
  device_.sparse_product({backward_.view(), in, out, beta});
}

}  // namespace buna
