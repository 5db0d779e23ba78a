#include "classify/layers/sparse_map.h"

#include <algorithm>
#include <numeric>

namespace buna {

SparseMatrix& SparseMap::begin() {
  matrix_.offsets.assign(1, 0);
  matrix_.columns.clear();
  matrix_.values.clear();
  return matrix_;
}

void SparseMap::apply(ConstView in, View out, float beta) const {
  const SparseProduct op{view(), in, out, beta};
  if (crowded(in, out)) return device_.run(CrowdedProduct{op, false});
  device_.run(op);
}

void SparseMap::apply_transposed(ConstView in, View out, float beta) {
  if (crowded(in, out)) {
    return device_.run(CrowdedProduct{{view(), in, out, beta}, true});
  }
  const SparseView from = uploaded_->view();
  transposed_.offsets.assign(out.rows + size_t{2}, 0);
  transposed_.columns.resize(uploaded_->columns.size());
  transposed_.values.resize(uploaded_->values.size());
  // A counting sort. A row's offset starts one place late, where it moves on to the row's end.
  int32_t* const offsets = transposed_.offsets.data();
  int32_t* const columns = transposed_.columns.data();
  float* const values = transposed_.values.data();
  for (const int32_t column : uploaded_->columns) ++offsets[column + 2];
  std::partial_sum(offsets, offsets + out.rows + 2, offsets);
  for (int row = 0; row < from.rows; ++row) {
    for (int e = from.offsets[row], end = from.offsets[row + 1]; e < end; ++e) {
      const int32_t place = offsets[from.columns[e] + 1]++;
      columns[place] = row;
      values[place] = from.values[e];
    }
  }
  transposed_.offsets.pop_back();
  backward_.upload(transposed_);
  device_.run(SparseProduct{backward_.view(), in, out, beta});
}

// Whether each row, on either side, meets enough entries to pay for being copied.
bool SparseMap::crowded(ConstView in, ConstView out) const {
  constexpr int64_t kLeast = 16;
  const auto entries = static_cast<int64_t>(uploaded_->columns.size());
  return entries > kLeast * std::max(in.rows, out.rows) &&
         entries * kLeast > int64_t{in.rows} * out.rows;
}

}  // namespace buna
