// Row-major matrix products on cuBLAS.
#pragma once

#include "cudamatrix/cuda/cublas_library.h"
#include "cudamatrix/cuda/stream.h"
#include "cudamatrix/cuda_device.h"

namespace buna::gpu {

// Repeats a product `count` times, moving each matrix on by so many of its rows.
struct Batch {
  int count = 1;
  int a_rows = 0, b_rows = 0, c_rows = 0;
};

class Blas {
 public:
  Blas(const Stream& stream, GpuPrecision precision);

  bool uses_tf32() const { return uses_tf32_; }
  // No matrix may be empty.
  void multiply(const Gemm& op, const Batch& batch = {}) const;

 private:
  void check(cublasStatus_t status, const char* call) const;

  const Stream& stream_;
  bool uses_tf32_;
  CublasLibrary library_ = load_cublas();
  Owned<void*> workspace_{nullptr, cudaFree};
  Owned<cublasHandle_t, cublasStatus_t> handle_{nullptr, library_.destroy};
};

}  // namespace buna::gpu
