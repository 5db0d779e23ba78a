// What scoring needs from the CPU beyond Device. These run on the calling thread, and a row's
// result does not depend on the other rows.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <vector>

#include "matrix/packed_weights.h"

namespace buna::cpu {

// Rows in 8 bits: an element is its row's lowest plus its row's step times its level.
struct QuantizedRows {
  int64_t stride = 0;
  std::vector<uint8_t> levels;
  std::vector<float> lowest, steps;
  std::vector<float> balanced;  // the row at hand
};

// For each tile of rows, the inputs at which any of them is not zero. After a ReLU that is often
// only half.
struct LiveInputs {
  int64_t stride = 0;
  std::vector<int32_t> inputs, counts;
};

struct ProductScratch {
  QuantizedRows quantized;
  LiveInputs live;
};

// out = x * weights' + bias, added to `out` with `accumulate`. For 8-bit weights, x is rounded
// first. The weights must be finite, as their products with zeros may be left out.
void apply_packed(ConstView x, const PackedWeights& weights, bool accumulate, View out,
                  ProductScratch& scratch);

// For each row of x * weights' + bias, the logarithm of the sum of its exponentials. The weights
// are in 8 bits. Unless it is empty, `products` gets those rows.
void log_sums_of_products(ConstView x, const PackedWeights& weights, float* out, View products,
                          ProductScratch& scratch);

// out = alpha * table(row) + beta * out. With beta 0, out is not read.
void combine_table_row(const PackedTable& table, int row, float alpha, float beta, float* out);

// A sum of exponentials, as `scaled` times exp(`largest`), which cannot overflow.
struct ExponentialSum {
  float largest = -FLT_MAX;
  double scaled = 0;

  float logarithm() const { return static_cast<float>(largest + std::log(scaled)); }
};

// Adds exp(scores(r, c)) to sums[c]. There are few enough rows to sum in single precision, and
// each is padded to whole panels.
void add_exponentials(ConstView scores, ExponentialSum* sums);

}  // namespace buna::cpu
