#include "cudamatrix/cuda/driver_library.h"

#include <cuda.h>

#include "cudamatrix/cuda/shared_library.h"

namespace buna::gpu {

bool is_open_in_process(int card_index) {
  const SharedLibrary driver("NVIDIA driver", "libcuda.so.1", "");
  decltype(&cuDeviceGet) find_card = nullptr;
  decltype(&cuDevicePrimaryCtxGetState) context_state = nullptr;
  driver.find("cuDeviceGet", find_card);
  driver.find("cuDevicePrimaryCtxGetState", context_state);
  CUdevice card = 0;
  unsigned flags = 0;
  int active = 0;
  return find_card(&card, card_index) != CUDA_SUCCESS ||
         context_state(card, &flags, &active) != CUDA_SUCCESS || active != 0;
}

}  // namespace buna::gpu
