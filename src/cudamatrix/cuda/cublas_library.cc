#include "cudamatrix/cuda/cublas_library.h"

#include "cudamatrix/cuda/shared_library.h"

namespace buna::gpu {

CublasLibrary load_cublas() {
  const SharedLibrary library("cuBLAS", fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR),
                              BUNA_CUDA_LIBRARY_DIR);
  CublasLibrary cublas{};
  library.find("cublasCreate_v2", cublas.create);
  library.find("cublasDestroy_v2", cublas.destroy);
  library.find("cublasGetVersion_v2", cublas.version);
  library.find("cublasSetStream_v2", cublas.set_stream);
  library.find("cublasSetWorkspace_v2", cublas.set_workspace);
  library.find("cublasGetStatusString", cublas.status_string);
  library.find("cublasGemmEx", cublas.gemm);
  library.find("cublasGemmStridedBatchedEx", cublas.batched_gemm);
  return cublas;
}

}  // namespace buna::gpu
