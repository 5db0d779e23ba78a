#include "matrix/cpu/blas_memory.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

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

}  // namespace buna::cpu
