#include "matrix/cpu/openblas.h"

#include <cblas.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/memory_limit.h"

namespace buna::cpu {

void require_blas_memory(int threads) {
  constexpr int64_t kBufferBytes = int64_t{129} << 20;
  static std::atomic<int> buffers{0};  // OpenBLAS keeps them
  const int64_t bytes = (threads - buffers) * kBufferBytes;
  if (bytes <= 0) return;
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) throw Error(out_of_memory_message(bytes));
  munmap(trial, bytes);
  buffers = threads;
}

bool gemm_by_blas(Context& context, const Gemm& op) {
  constexpr int kLarge = 1024;
  static const bool tuned = std::string_view(openblas_get_corename()) != "Prescott";
  const int depth = op.transpose_a ? op.a.rows : op.a.cols;
  const int64_t threads = context.pool.size();
  if (!tuned || std::min<int64_t>({op.c.rows / threads, op.c.cols, depth}) < kLarge) return false;
  if (openblas_get_num_threads() > 1) return false;
  require_blas_memory(context.pool.size());
  context.pool.for_each(threads, [&](int64_t task, int) {
    const auto first = static_cast<int>(op.c.rows * task / threads);
    const auto rows = static_cast<int>(op.c.rows * (task + 1) / threads) - first;
    cblas_sgemm(CblasRowMajor, op.transpose_a ? CblasTrans : CblasNoTrans,
                op.transpose_b ? CblasTrans : CblasNoTrans, rows, op.c.cols, depth, op.alpha,
                op.transpose_a ? op.a.data + first : op.a.row(first), op.a.stride, op.b.data,
                op.b.stride, op.beta, op.c.row(first), op.c.stride);
  });
  return true;
}

}  // namespace buna::cpu
