// Stands in for the CUDA back end in a build without it.
#include "cudamatrix/cuda_device.h"
#include "cudamatrix/gpu_collectives.h"

namespace buna::gpu {

std::unique_ptr<Device> open_device(GpuPrecision /*precision*/, GpuPaths /*paths*/) {
  fail("this program was built without CUDA, whose toolkit a card needs");
}

void assign_card(int /*index*/) {}

}  // namespace buna::gpu
