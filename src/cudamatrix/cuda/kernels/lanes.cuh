// The shared per-element formulas, for one float at a time.
#pragma once

#include <cuda_runtime.h>

#include "matrix/scalar_math.h"

namespace buna::gpu {

#define BUNA_LANE_FUNCTION __device__ inline

using Lanes = float;

BUNA_LANE_FUNCTION float exp_of(float x) { return expf(x); }
BUNA_LANE_FUNCTION float sqrt_of(float x) { return sqrtf(x); }
BUNA_LANE_FUNCTION float sigmoid_of(float x) { return 1 / (1 + expf(-x)); }
BUNA_LANE_FUNCTION float tanh_of(float x) { return tanhf(x); }
BUNA_LANE_FUNCTION float if_positive(float x, float then, float otherwise) {
  return x > 0 ? then : otherwise;
}

#include "matrix/lane_math-inl.h"

}  // namespace buna::gpu
