#include "cudamatrix/cuda_build.h"

#include "cudamatrix/select_device.h"

namespace buna {

bool built_with_cuda() { return BUNA_WITH_CUDA; }

const char* cuda_build_id() { return BUNA_CUDA_BUILD_ID; }

void ignore_gpu_without_cuda(DeviceOptions* options) {
  std::string& use_gpu = options->use_gpu;
  const bool insists = use_gpu == "yes" || use_gpu == "true" || use_gpu == "wait";
  if (insists && !built_with_cuda()) use_gpu = "optional";  // which logs why the CPU is taken
}

}  // namespace buna
