// The input of an affine transform is several matrices side by side: delayed values, a recurrent
// value, the column of ones that meets the bias. They are multiplied where they lie, never joined.
#pragma once

#include <vector>

#include "matrix/device.h"

namespace buna {

struct Spliced {
  struct Piece {
    ConstView values;
    float scale = 1;
  };
  std::vector<Piece> pieces;  // at least one
  bool ones = false;          // whether a column of ones comes last

  int rows() const { return pieces.front().values.rows; }
  int cols() const;

  // Makes this the one matrix `values`, keeping the list's memory.
  const Spliced& assign(ConstView values, bool with_ones = false) {
    pieces.assign(1, {values});
    ones = with_ones;
    return *this;
  }
};

// out = x * weights'. The pieces meet the first columns of `weights`, and the ones its last.
void apply_weights(Device& device, const Spliced& x, ConstView weights, View out,
                   bool precise = false);

// out = y' * x.
void outer_products(Device& device, ConstView y, const Spliced& x, View out, bool precise = false);

}  // namespace buna
