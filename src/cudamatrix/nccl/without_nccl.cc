// Stands in for NCCL in a build without it.
#include "base/error.h"
#include "cudamatrix/gpu_collectives.h"

namespace buna::gpu {

std::unique_ptr<Collectives> open_collectives(Device& /*device*/, int /*rank*/, int /*size*/,
                                              const Broadcast& /*broadcast*/) {
  fail(
      "ranks on GPUs need NCCL, and this program was built without it; install it and build again");
}

}  // namespace buna::gpu
