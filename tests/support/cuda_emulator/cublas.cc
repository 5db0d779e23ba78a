// Column-major products, with cuBLAS's checks of the arguments and the rounding of TF32.
#include <numeric>

#include "base/error.h"
#include "cudamatrix/cuda/cublas_library.h"
#include "support/cuda_emulator/emulator.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

float round_to_tf32(float value) {
  int exponent = 0;
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(fraction * 0x1p11F), exponent - 11);
}

int element_bytes(cudaDataType type) { return type == CUDA_R_32F ? 4 : 2; }

// op(matrix), which is rows x cols.
struct Operand {
  const void* data;
  cudaDataType type;
  bool transposed;
  int rows, cols, leading;

  bool valid() const {
    const int height = transposed ? cols : rows, width = transposed ? rows : cols;
    const size_t elements = static_cast<size_t>(width - 1) * leading + height;
    return height > 0 && width > 0 && leading >= height &&
           is_device_memory(data, elements * element_bytes(type));
  }

  float at(int64_t index) const {
    if (type == CUDA_R_32F) return static_cast<const float*>(data)[index];
    return __uint_as_float(uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
  }

  // Packs the rows.
  std::vector<float> load(bool tf32) const {
    std::vector<float> values;
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < cols; ++c) {
        const float value = at(transposed ? c + r * leading : r + c * leading);
        values.push_back(tf32 ? round_to_tf32(value) : value);
      }
    }
    return values;
  }
};

}  // namespace
}  // namespace buna::emulator

inline namespace emulated_cuda {

using namespace buna::emulator;

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t /*handle*/, int* version) {
  *version = CUDART_VERSION;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, false};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t bytes) {
  handle->has_workspace =
      reinterpret_cast<uintptr_t>(workspace) % 256 == 0 && is_device_memory(workspace, bytes);
  return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an invalid argument"; }

// Stricter than cuBLAS: it also refuses empty matrices, the default stream and no workspace.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  float* result = static_cast<float*>(c);
  const Operand left{a, a_type, op_a == CUBLAS_OP_T, m, k, lda};
  const Operand right_transposed{b, b_type, op_b == CUBLAS_OP_N, n, k, ldb};
  const bool typed = a_type == b_type && c_type == CUDA_R_32F &&
                     (a_type == CUDA_R_32F || compute == CUBLAS_COMPUTE_32F);
  if (!typed || !handle->stream || !handle->has_workspace || !left.valid() ||
      !right_transposed.valid() || !Operand{result, c_type, false, m, n, ldc}.valid()) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  enqueue(handle->stream,
          [=, alpha = *static_cast<const float*>(alpha), beta = *static_cast<const float*>(beta)] {
            if (machine().skips_products) return;
            const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
            const std::vector<float> rows = left.load(tf32), columns = right_transposed.load(tf32);
            for (int64_t j = 0; j < n; ++j) {
              for (int64_t i = 0; i < m; ++i) {
                const float* row = &rows[i * k];
                const float sum = std::inner_product(row, row + k, &columns[j * k], 0.F);
                float& element = result[i + j * ldc];
                element = beta == 0 ? alpha * sum : alpha * sum + beta * element;
              }
            }
          });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
    const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_step, const void* b,
    cudaDataType b_type, int ldb, long long b_step, const void* beta, void* c, cudaDataType c_type,
    int ldc, long long c_step, int count, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  if (c_step < (n - 1LL) * ldc + m) return CUBLAS_STATUS_INVALID_VALUE;  // the results overlap
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int i = 0; i < count && status == CUBLAS_STATUS_SUCCESS; ++i) {
    status =
        cublasGemmEx(handle, op_a, op_b, m, n, k, alpha,
                     static_cast<const char*>(a) + i * a_step * element_bytes(a_type), a_type, lda,
                     static_cast<const char*>(b) + i * b_step * element_bytes(b_type), b_type, ldb,
                     beta, static_cast<float*>(c) + i * c_step, c_type, ldc, compute, algorithm);
  }
  return status;
}

}  // namespace emulated_cuda

buna::gpu::CublasLibrary buna::gpu::load_cublas() {
  if (!emulator::machine().has_cublas) fail("cuBLAS cannot be loaded");
  return {cublasCreate_v2,    cublasDestroy_v2,          cublasGetVersion_v2,
          cublasSetStream_v2, cublasSetWorkspace_v2,     cublasGetStatusString,
          cublasGemmEx,       cublasGemmStridedBatchedEx};
}
