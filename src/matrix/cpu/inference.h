// What scoring needs from the CPU beyond Device. These run on the calling thread, and a row's
// result does not depend on the other rows.
#pragma once

#include <cstdint>
#include <vector>

#include "matrix/operations.h"
#include "matrix/packed_weights.h"

namespace buna::cpu {

// Rows in 8 bits: an element is its row's lowest plus its row's step times its level.
struct QuantizedRows {
  int64_t stride = 0;
  std::vector<uint8_t> levels;
  std::vector<float> lowest, steps;
};

// out = x * weights' + bias, added to `out` with `accumulate`. For 8-bit weights, x is rounded
// into `scratch` first.
void apply_packed(ConstView x, const PackedWeights& weights, bool accumulate, View out,
                  QuantizedRows& scratch);

// out = alpha * table(row) + beta * out. With beta 0, out is not read.
void combine_table_row(const PackedTable& table, int row, float alpha, float beta, float* out);

// One step of `op` without its products: from complete gates and the earlier cells to the new
// cells and `hidden`.
void lstm_cells(const Lstm& op, View hidden);

}  // namespace buna::cpu
