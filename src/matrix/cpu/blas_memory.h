#pragma once

namespace buna::cpu {

// Call before so many threads use OpenBLAS at once. It maps a large buffer for each, and if
// `ulimit` forbids that, it tries again for ever; this throws Error instead.
void require_blas_memory(int threads);

}  // namespace buna::cpu
