#pragma once

#include <cuda_runtime.h>

#include "base/error.h"

namespace buna::gpu {

// A kernel's fault comes to light at some later call.
inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) fail("CUDA: {}, from {}", cudaGetErrorString(status), call);
}

}  // namespace buna::gpu

#define BUNA_CUDA_CALL(function, ...) ::buna::gpu::check(function(__VA_ARGS__), #function)
