// All that Buna does about OpenBLAS's habits is in openblas*.cc:
//
// - As it is loaded, it starts a thread for each core. We use none, but each maps 136 MB, and where
//   `ulimit` forbids that it spins for ever. So our programs have one core while their libraries
//   are loaded. In another's program, its threads are the host's to set, and then we multiply
//   alone.
// - It maps a large buffer for each thread that calls it, and tries for ever if it may not.
// - On a processor newer than itself it falls back to 128-bit kernels, which ours beat.
#pragma once

#include "matrix/cpu/context.h"

namespace buna::cpu {

// Call before so many threads use OpenBLAS at once. Throws Error if their buffers would not fit.
void require_blas_memory(int threads);

// OpenBLAS is a little faster than our kernel when every thread's share is large in all three
// dimensions (tests/bench/products_bench.cc). Otherwise this does nothing and returns false.
bool gemm_by_blas(Context& context, const Gemm& op);

}  // namespace buna::cpu
