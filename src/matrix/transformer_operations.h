// What pretrained transformers need besides products. They have no backward pass.
#pragma once

#include <cstdint>

#include "matrix/view.h"

namespace buna {

// Each row becomes gains * itself / sqrt(its mean square + epsilon).
struct RmsNorm {
  View values;
  const float* gains = nullptr;
  float epsilon = 0;
};

// output = x * sigmoid(linear * x + cubic * x^3) * factors, which covers SiLU and the usual
// approximation of GELU.
struct SelfGate {
  ConstView x;
  ConstView factors;  // empty for ones
  View output;
  float linear = 1, cubic = 0;
};

// Rotary positions, after Su and others, 2021. A row is made of heads. In each, the elements i and
// i + head_dim / 2 are turned as a point in the plane, by positions[row] * frequencies[i] radians.
struct Rotation {
  static constexpr int kLargestAngle = 1 << 15;

  View values;
  int head_dim = 0;
  const float* frequencies = nullptr;
  const int32_t* positions = nullptr;
};

// Query r attends to the rows attended[offsets[r]] to attended[offsets[r + 1] - 1] of `keys` and
// `values`, of which there is at least one. Each of its heads gets the mean of the values under the
// softmax of query . key / sqrt(head_dim). If the keys have fewer heads, neighbours share one.
struct TreeAttention {
  ConstView queries, keys, values;
  int head_dim = 0;
  const int32_t* offsets = nullptr;
  const int32_t* attended = nullptr;
  View output;
};

}  // namespace buna
