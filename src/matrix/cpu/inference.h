// What scoring needs from the CPU beyond Device. These run on the calling thread, and a row's
// result does not depend on the other rows.
#pragma once

#include <cfloat>
#include <cstdint>
#include <vector>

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

// A sum of exponentials, as `scaled` times exp(`largest`), which cannot overflow.
struct ExponentialSum {
  float largest = -FLT_MAX;
  double scaled = 0;
};

// Adds exp(scores(r, c)) to sums[c]. There are few enough rows to sum in single precision, and
// each is padded to whole panels.
void add_exponentials(ConstView scores, ExponentialSum* sums);

}  // namespace buna::cpu
