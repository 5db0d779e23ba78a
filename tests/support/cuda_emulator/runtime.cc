// Cards, launches and errors.
#include <map>
#include <utility>

#include "base/error.h"
#include "cudamatrix/cuda/driver_library.h"
#include "support/cuda_emulator/emulator.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

constexpr size_t kSharedBytesUnasked = size_t{48} << 10;

int current_card = 0;
std::map<const void*, size_t> allowed_shared_bytes;  // by kernel

}  // namespace

Machine& machine() {
  static Machine installed;
  return installed;
}

}  // namespace buna::emulator

bool buna::gpu::is_open_in_process(int card_index) {
  return emulator::machine().cards.at(card_index).open;
}

inline namespace emulated_cuda {

using namespace buna::emulator;

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorLaunchFailure) return last_fault();
  if (status == cudaErrorStreamCaptureInvalidated) return "not permitted during a capture";
  if (status == cudaErrorStreamCaptureUnjoined) return "the capture has unjoined work";
  if (status == cudaErrorInvalidConfiguration) return "invalid configuration argument";
  return status == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  *count = static_cast<int>(machine().cards.size());
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  const Card& card = machine().cards.at(index);
  *properties = {{}, card.capability / 10, card.capability % 10, card.multiprocessors,
                 1,  card.shared_bytes};
  card.name.copy(properties->name, sizeof properties->name - 1);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  Card& card = machine().cards.at(index);
  if (card.held_by_another) return cudaErrorDevicesUnavailable;
  card.open = true;
  current_card = index;
  return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
  machine().cards.at(current_card).open = false;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = machine().cards.at(current_card).free_bytes;
  return cudaSuccess;
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  if (static_cast<size_t>(bytes) > machine().cards.at(current_card).shared_bytes)
    return cudaErrorInvalidValue;
  allowed_shared_bytes[kernel] = bytes;
  return cudaSuccess;
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                         std::function<void()> thread) {
  const dim3 blocks = config.gridDim, threads = config.blockDim;
  if (blocks.x < 1 || blocks.x > INT32_MAX || blocks.y < 1 || blocks.y > 65535 || threads.x < 1 ||
      threads.x > 1024 || threads.y != 1 || !config.stream) {
    return cudaErrorInvalidConfiguration;
  }
  const size_t shared_bytes = config.dynamicSmemBytes;
  const bool cooperative = config.numAttrs == 1 && config.attrs->val.cooperative;
  const unsigned resident_blocks = machine().cards.at(current_card).multiprocessors;
  if ((shared_bytes > kSharedBytesUnasked && shared_bytes > allowed_shared_bytes[kernel]) ||
      (cooperative && blocks.x * blocks.y > resident_blocks)) {
    return cudaErrorInvalidConfiguration;
  }
  enqueue(config.stream, [=, thread = std::move(thread)] {
    run_grid(blocks, threads.x, shared_bytes, cooperative, thread);
  });
  return cudaSuccess;
}

}  // namespace emulated_cuda
