// cuBLAS is half a gigabyte, so it is loaded only once a card has been chosen.
#pragma once

#include <cublas_v2.h>

namespace buna::gpu {

using GemmStridedBatched = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
                                          int, int, const void*, const void*, cudaDataType, int,
                                          long long, const void*, cudaDataType, int, long long,
                                          const void*, void*, cudaDataType, int, long long, int,
                                          cublasComputeType_t, cublasGemmAlgo_t);
using GemmSingle = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                  int, const void*, const void*, cudaDataType, int, const void*,
                                  cudaDataType, int, const void*, void*, cudaDataType, int,
                                  cublasComputeType_t, cublasGemmAlgo_t);

struct CublasLibrary {
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasGetVersion_v2) version;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasGetStatusString) status_string;
  // These names are overloaded. The casts compile only if the types above are the header's.
  decltype(static_cast<GemmSingle*>(&cublasGemmEx)) gemm;
  decltype(static_cast<GemmStridedBatched*>(&cublasGemmStridedBatchedEx)) batched_gemm;
};

// Throws Error if cuBLAS is not installed.
CublasLibrary load_cublas();

}  // namespace buna::gpu
