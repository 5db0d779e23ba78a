// Row-major matrix products on cuBLAS.
#pragma once

#include "cudamatrix/cuda/bf16.h"
#include "cudamatrix/cuda/cublas_library.h"
#include "cudamatrix/cuda/stream.h"
#include "cudamatrix/cuda_device.h"

namespace buna::gpu {

// Repeats a product `count` times, moving each matrix on by so many of its rows.
struct Batch {
  int count = 1;
  int a_rows = 0, b_rows = 0, c_rows = 0;
};

// A Gemm whose operands have been rounded.
struct Bf16Gemm {
  Bf16View a;
  bool transpose_a;
  Bf16View b;
  bool transpose_b;
  View c;
  float alpha = 1, beta = 0;
};

class Blas {
 public:
  Blas(const Stream& stream, GpuPrecision precision);

  // What the card can do of what was asked.
  GpuPrecision precision() const { return precision_; }
  int version() const;
  // No matrix may be empty. Unless the precision is fp32, the first rounds to TF32.
  void multiply(const Gemm& op, const Batch& batch = {}) const;
  void multiply(const Bf16Gemm& op, const Batch& batch = {}) const;

 private:
  template <typename Product>
  void multiply(const Product& op, const Batch& batch, cudaDataType type,
                cublasComputeType_t compute) const;
  void check(cublasStatus_t status, const char* call) const;

  const Stream& stream_;
  GpuPrecision precision_;
  CublasLibrary library_ = load_cublas();
  Owned<void*> workspace_{nullptr, cudaFree};
  Owned<cublasHandle_t, cublasStatus_t> handle_{nullptr, library_.destroy};
};

}  // namespace buna::gpu
