#include "cudamatrix/cuda/blas.h"

#include <algorithm>
#include <climits>

namespace buna::gpu {
namespace {

// A view of one row may have any stride, but cuBLAS insists on a sensible one.
template <typename T>
int leading_dimension(BasicView<T> view) {
  BUNA_ASSERT(view.stride <= INT_MAX);
  return std::max(static_cast<int>(view.stride), view.cols);
}

cublasOperation_t operation(bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

Blas::Blas(const Stream& stream, GpuPrecision precision)
    : stream_(stream),
      precision_(stream.card().capability >= 80 ? precision : GpuPrecision::kFp32) {
  // With a workspace of the size that NVIDIA advises, cuBLAS does not allocate during a step.
  const size_t workspace_bytes = size_t{stream.card().capability >= 90 ? 32U : 4U} << 20;
  workspace_.reset(stream.allocate(workspace_bytes));
  cublasHandle_t handle = nullptr;
  check(library_.create(&handle), "cublasCreate");
  handle_.reset(handle);
  // In this order, as setting the stream forgets the workspace.
  check(library_.set_stream(handle, stream.handle()), "cublasSetStream");
  check(library_.set_workspace(handle, workspace_.get(), workspace_bytes), "cublasSetWorkspace");
}

int Blas::version() const {
  int version = 0;
  check(library_.version(handle_.get(), &version), "cublasGetVersion");
  return version;
}

void Blas::multiply(const Gemm& op, const Batch& batch) const {
  const bool exact = precision_ == GpuPrecision::kFp32 || op.precise;
  multiply(op, batch, CUDA_R_32F, exact ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32);
}

void Blas::multiply(const Bf16Gemm& op, const Batch& batch) const {
  multiply(op, batch, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
}

// cuBLAS is column-major and so sees each matrix transposed. It is asked for c' = op(b)' op(a)'.
template <typename Product>
void Blas::multiply(const Product& op, const Batch& batch, cudaDataType type,
                    cublasComputeType_t compute) const {
  const int inner = op.transpose_a ? op.a.rows : op.a.cols;
  BUNA_ASSERT(op.c.rows == (op.transpose_a ? op.a.cols : op.a.rows));
  BUNA_ASSERT(op.c.cols == (op.transpose_b ? op.b.rows : op.b.cols));
  BUNA_ASSERT(inner == (op.transpose_b ? op.b.cols : op.b.rows));
  const cublasOperation_t first = operation(op.transpose_b), second = operation(op.transpose_a);
  const int lda = leading_dimension(op.a), ldb = leading_dimension(op.b);
  const int ldc = leading_dimension(op.c);
  stream_.make_current();
  if (batch.count == 1) {
    check(library_.gemm(handle_.get(), first, second, op.c.cols, op.c.rows, inner, &op.alpha,
                        op.b.data, type, ldb, op.a.data, type, lda, &op.beta, op.c.data, CUDA_R_32F,
                        ldc, compute, CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
    return;
  }
  check(
      library_.batched_gemm(handle_.get(), first, second, op.c.cols, op.c.rows, inner, &op.alpha,
                            op.b.data, type, ldb, batch.b_rows * op.b.stride, op.a.data, type, lda,
                            batch.a_rows * op.a.stride, &op.beta, op.c.data, CUDA_R_32F, ldc,
                            batch.c_rows * op.c.stride, batch.count, compute, CUBLAS_GEMM_DEFAULT),
      "cublasGemmStridedBatchedEx");
}

void Blas::check(cublasStatus_t status, const char* call) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail("cuBLAS: {}, from {}", library_.status_string(status), call);
}

}  // namespace buna::gpu
