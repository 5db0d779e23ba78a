#include "cudamatrix/cuda/card.h"

#include <mutex>
#include <optional>

#include "cudamatrix/cuda/driver_library.h"
#include "cudamatrix/cuda/status.h"
#include "cudamatrix/cuda_device.h"
#include "cudamatrix/gpu_collectives.h"

namespace buna::gpu {
namespace {

constexpr int kOldestCapability = 75;
constexpr size_t kLeastFreeBytes = size_t{256} << 20;  // cuBLAS alone needs much of this

std::optional<int> assigned_card;

int count_cards() {
  int driver = 0;
  BUNA_CUDA_CALL(cudaDriverGetVersion, &driver);
  if (driver == 0) fail("no NVIDIA driver is installed");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    fail("the NVIDIA driver is for CUDA {}, and this program needs CUDA {}; update the driver",
         driver / 1000, CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    fail("the NVIDIA driver finds no card, or CUDA_VISIBLE_DEVICES hides them all");
  }
  check(status, "cudaGetDeviceCount");
  return count;
}

// Gives up the context that examine() made, which holds hundreds of megabytes. An older one may
// hold the memory of another library, such as PyTorch beside the Python package.
void leave(const Card& card) {
  if (card.was_open) return;
  BUNA_CUDA_CALL(cudaSetDevice, card.index);
  BUNA_CUDA_CALL(cudaDeviceReset);
}

// Leaves the card open if it is usable.
Card examine(int index) {
  cudaDeviceProp properties{};
  BUNA_CUDA_CALL(cudaGetDeviceProperties, &properties, index);
  Card card{index,
            properties.name,
            10 * properties.major + properties.minor,
            properties.multiProcessorCount,
            properties.cooperativeLaunch != 0,
            properties.sharedMemPerBlockOptin};
  if (card.capability < kOldestCapability) {
    fail("{} is too old: its compute capability is {:.1f}, and {:.1f} is needed", card.name,
         card.capability / 10.0, kOldestCapability / 10.0);
  }
  card.was_open = is_open_in_process(index);
  size_t total_bytes = 0;
  cudaError_t status = cudaSetDevice(index);
  if (status == cudaSuccess) status = cudaMemGetInfo(&card.free_bytes, &total_bytes);
  if (status == cudaErrorDevicesUnavailable || status == cudaErrorMemoryAllocation) {
    throw GpuBusy(card.name + " is in use by another process");
  }
  check(status, "cudaSetDevice");
  if (card.free_bytes < kLeastFreeBytes) {
    leave(card);
    throw GpuBusy(fmt::format("{} has only {} MiB free", card.name, card.free_bytes >> 20));
  }
  return card;
}

Card best_card() {
  if (assigned_card) return examine(*assigned_card % count_cards());
  std::optional<Card> best;
  std::string obstacles;
  bool busy = false;
  for (int index = 0, count = count_cards(); index < count; ++index) {
    try {
      Card card = examine(index);
      if (best) {
        if (card.free_bytes > best->free_bytes) std::swap(card, *best);
        leave(card);
      } else {
        best = card;
      }
    } catch (const Error& error) {
      cudaGetLastError();  // or a later call would report it
      busy = busy || dynamic_cast<const GpuBusy*>(&error) != nullptr;
      obstacles += fmt::format("{}card {}: {}", obstacles.empty() ? "" : "; ", index, error.what());
    }
  }
  if (best) return *best;
  if (busy) throw GpuBusy(obstacles);
  throw Error(obstacles);
}

}  // namespace

void assign_card(int index) { assigned_card = index; }

std::shared_ptr<const Card> choose_card() {
  // Choosing again could leave a card that an open device is using.
  static std::mutex mutex;
  static std::weak_ptr<const Card> held;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const Card> card = held.lock();
  if (!card) held = card = std::make_shared<Card>(best_card());
  return card;
}

}  // namespace buna::gpu
