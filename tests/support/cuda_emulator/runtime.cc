// Cards, launches and errors.
#include <algorithm>
#include <boost/core/demangle.hpp>
#include <map>
#include <utility>

#include "base/error.h"
#include "cudamatrix/cuda/driver_library.h"
#include "support/cuda_emulator/emulator.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

constexpr size_t kSharedBytesUnasked = size_t{48} << 10;

std::map<const void*, size_t> allowed_shared_bytes;  // by kernel

Card& current_card() { return machine().cards.at(std::max(machine().current_card, 0)); }

}  // namespace

Machine& machine() {
  static Machine installed;
  return installed;
}

}  // namespace buna::emulator

namespace buna::gpu {

using emulator::machine;

bool is_open_in_process(int card_index) { return machine().cards.at(card_index).open; }

std::optional<size_t> free_bytes_of(const std::string& uuid) {
  if (!machine().has_nvml) return std::nullopt;
  return machine().cards.at(std::stoi(uuid.substr(uuid.size() - 2), nullptr, 16)).free_bytes;
}

std::string driver_release() { return machine().has_nvml ? machine().driver_release : ""; }

std::string common_lock_path() { return machine().lock_path; }

CallersContext::CallersContext() {
  if (machine().current_card >= 0) context_ = &machine().cards.at(machine().current_card);
}

CallersContext::~CallersContext() {
  const auto* card = static_cast<const emulator::Card*>(context_);
  machine().current_card = card ? static_cast<int>(card - machine().cards.data()) : -1;
}

}  // namespace buna::gpu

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
  *properties = {{},
                 {},
                 card.capability / 10,
                 card.capability % 10,
                 card.multiprocessors,
                 1,
                 card.shared_bytes};
  properties->uuid.bytes[15] = static_cast<char>(index);
  card.name.copy(properties->name, sizeof properties->name - 1);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  Card& card = machine().cards.at(index);
  if (card.held_by_another) return cudaErrorDevicesUnavailable;
  if (!std::exchange(card.open, true)) ++card.openings;
  machine().current_card = index;
  return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
  current_card().open = false;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = current_card().free_bytes;
  return cudaSuccess;
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  if (static_cast<size_t>(bytes) > current_card().shared_bytes) return cudaErrorInvalidValue;
  allowed_shared_bytes[kernel] = bytes;
  return cudaSuccess;
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                         const std::type_info& type, std::function<void()> thread) {
  const dim3 blocks = config.gridDim, threads = config.blockDim;
  if (blocks.x < 1 || blocks.x > INT32_MAX || blocks.y < 1 || blocks.y > 65535 || threads.x < 1 ||
      threads.x > 1024 || threads.y != 1 || !config.stream) {
    return cudaErrorInvalidConfiguration;
  }
  const size_t shared_bytes = config.dynamicSmemBytes;
  const bool cooperative = config.numAttrs == 1 && config.attrs->val.cooperative;
  const unsigned resident_blocks = current_card().multiprocessors;
  if ((shared_bytes > kSharedBytesUnasked && shared_bytes > allowed_shared_bytes[kernel]) ||
      (cooperative && blocks.x * blocks.y > resident_blocks)) {
    return cudaErrorInvalidConfiguration;
  }
  const auto& planted = machine().fault_of;
  const Fault fault = planted ? planted(kernel, boost::core::demangle(type.name())) : Fault::kNone;
  if (fault == Fault::kLastBlock) {
    thread = [whole = thread] {
      if (blockIdx.x + 1 < gridDim.x || blockIdx.y + 1 < gridDim.y) whole();
    };
  }
  enqueue(config.stream, [=, thread = std::move(thread)] {
    machine().crashed |= fault == Fault::kLastingCrash;
    if (fault >= Fault::kCrash) buna::fail("an illegal memory access was encountered");
    if (fault != Fault::kIdle) run_grid(blocks, threads.x, shared_bytes, cooperative, thread);
  });
  return cudaSuccess;
}

}  // namespace emulated_cuda
