#include "nnet/spliced.h"

namespace buna {

int Spliced::cols() const {
  int cols = ones ? 1 : 0;
  for (const Piece& piece : pieces) cols += piece.values.cols;
  return cols;
}

void apply_weights(Device& device, const Spliced& x, ConstView weights, View out, bool precise) {
  if (x.ones) device.run(Broadcast{weights.col_range(weights.cols - 1, 1), out});
  int col = 0;
  for (const auto& [values, scale] : x.pieces) {
    const float beta = x.ones || col > 0 ? 1 : 0;
    device.run(
        Gemm{values, false, weights.col_range(col, values.cols), true, out, scale, beta, precise});
    col += values.cols;
  }
}

void outer_products(Device& device, ConstView y, const Spliced& x, View out, bool precise) {
  int col = 0;
  for (const auto& [values, scale] : x.pieces) {
    device.run(Gemm{y, true, values, false, out.col_range(col, values.cols), scale, 0, precise});
    col += values.cols;
  }
  if (x.ones) device.run(ColumnSums{Summand::kValue, y, out.col_range(col, 1)});
}

}  // namespace buna
