#include "cudamatrix/cuda/card.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "cudamatrix/cuda/driver_library.h"
#include "cudamatrix/cuda/status.h"
#include "cudamatrix/cuda_device.h"
#include "cudamatrix/gpu_collectives.h"
#include "io/files/file_lock.h"

namespace buna::gpu {
namespace {

constexpr int kOldestCapability = 75;
constexpr size_t kLeastFreeBytes = size_t{256} << 20;  // cuBLAS alone needs much of this
constexpr double kMostSecondsInLine = 20;
// Other programs, Kaldi's among them, hold each card for a moment as they choose one.
constexpr int kAttempts = 4;
constexpr std::chrono::milliseconds kPause{250};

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

// As the driver's tools write it.
std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<uint8_t>(uuid.bytes[i]));
  }
  return text;
}

// Without opening it. Its free memory is 0 if that cannot be told.
Card describe(int index) {
  cudaDeviceProp properties{};
  int cuda = 0;
  BUNA_CUDA_CALL(cudaGetDeviceProperties, &properties, index);
  BUNA_CUDA_CALL(cudaDriverGetVersion, &cuda);
  const std::string uuid = uuid_text(properties.uuid);
  return {index,
          properties.name,
          uuid,
          fmt::format("{} for CUDA {}.{}", driver_release(), cuda / 1000, cuda % 1000 / 10),
          10 * properties.major + properties.minor,
          properties.multiProcessorCount,
          properties.cooperativeLaunch != 0,
          properties.sharedMemPerBlockOptin,
          free_bytes_of(uuid).value_or(0)};
}

// Leaves the card open only if it is usable.
void open(Card& card) {
  if (card.capability < kOldestCapability) {
    fail("{} is too old: its compute capability is {:.1f}, and {:.1f} is needed", card.name,
         card.capability / 10.0, kOldestCapability / 10.0);
  }
  const bool was_open = is_open_in_process(card.index);
  size_t total_bytes = 0;
  cudaError_t status = cudaSetDevice(card.index);
  if (status == cudaSuccess) status = cudaMemGetInfo(&card.free_bytes, &total_bytes);
  if (status == cudaErrorDevicesUnavailable || status == cudaErrorMemoryAllocation) {
    throw GpuBusy(card.name + " is in use by another process");
  }
  check(status, "cudaSetDevice");
  if (card.free_bytes >= kLeastFreeBytes) return;
  // An older context may hold the memory of another library, such as PyTorch.
  if (!was_open) BUNA_CUDA_CALL(cudaDeviceReset);
  throw GpuBusy(fmt::format("{} has only {} MiB free", card.name, card.free_bytes >> 20));
}

// For want of NVML. It takes a moment, and memory on the card for that time.
void measure_by_opening(Card& card) {
  try {
    const bool was_open = is_open_in_process(card.index);
    open(card);
    if (!was_open) BUNA_CUDA_CALL(cudaDeviceReset);
  } catch (const Error&) {  // the choice names the obstacle
    cudaGetLastError();
  }
}

// Jobs that start together take turns, so that each sees the memory that the last one's context
// took.
Card open_best(int count) {
  const FileLock turn(common_lock_path(), kMostSecondsInLine);
  std::vector<Card> cards;
  for (int index = 0; index < count; ++index) {
    if (!assigned_card || *assigned_card % count == index) cards.push_back(describe(index));
  }
  for (Card& card : cards) {
    if (cards.size() > 1 && card.free_bytes == 0) measure_by_opening(card);
  }
  std::stable_sort(cards.begin(), cards.end(),
                   [](const Card& a, const Card& b) { return a.free_bytes > b.free_bytes; });
  std::string obstacles;
  bool busy = false;
  for (Card& card : cards) {
    try {
      open(card);
      return card;
    } catch (const Error& error) {
      cudaGetLastError();  // or a later call would report it
      busy = busy || dynamic_cast<const GpuBusy*>(&error) != nullptr;
      obstacles +=
          fmt::format("{}card {}: {}", obstacles.empty() ? "" : "; ", card.index, error.what());
    }
  }
  if (busy) throw GpuBusy(obstacles);
  throw Error(obstacles);
}

Card best_card() {
  const int count = count_cards();
  const CallersContext context;
  for (int attempt = 1;; ++attempt) {
    try {
      return open_best(count);
    } catch (const GpuBusy&) {
      if (attempt == kAttempts) throw;
    }
    std::this_thread::sleep_for(kPause);
  }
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
