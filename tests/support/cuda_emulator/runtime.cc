// Cards, the queue of work, and errors.
#include <deque>
#include <utility>

#include "base/error.h"
#include "support/cuda_emulator/emulator.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

constexpr size_t kLongestQueue = 10000;

std::deque<std::function<void()>> queue;
uint64_t tasks_done = 0;
std::string fault;  // unlike a card's, it is forgotten once a wait has reported it
bool fault_reported = true;
int current_card = 0;

void run_until(uint64_t count) {
  if (tasks_done >= count) return;
  allow_device_memory(true);
  for (; tasks_done < count; ++tasks_done) {
    try {
      queue.front()();
    } catch (const Error& error) {
      if (std::exchange(fault_reported, false)) fault = error.what();
    }
    queue.pop_front();
  }
  allow_device_memory(false);
}

cudaError_t wait_until(uint64_t count) {
  run_until(count);
  return std::exchange(fault_reported, true) ? cudaSuccess : cudaErrorLaunchFailure;
}

uint64_t tasks_queued() { return tasks_done + queue.size(); }

}  // namespace

Machine& machine() {
  static Machine installed;
  return installed;
}

void enqueue(std::function<void()> task) {
  if (queue.size() == kLongestQueue) run_until(tasks_queued());
  queue.push_back(std::move(task));
}

cudaError_t finish_queue() { return wait_until(tasks_queued()); }

}  // namespace buna::emulator

inline namespace emulated_cuda {

using namespace buna::emulator;

struct CUstream_st {};  // NOLINT(readability-identifier-naming)
struct CUevent_st {     // NOLINT(readability-identifier-naming)
  uint64_t tasks_before = 0;
};

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorLaunchFailure) return fault.c_str();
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
  // So few multiprocessors that small tests reach the kernels' grid-stride loops.
  *properties = {{}, card.capability / 10, card.capability % 10, 1};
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

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return finish_queue(); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  event->tasks_before = tasks_queued();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_until(event->tasks_before); }

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const dim3 blocks = config.gridDim, threads = config.blockDim;
  if (blocks.x < 1 || blocks.x > INT32_MAX || blocks.y < 1 || blocks.y > 65535 || threads.x < 1 ||
      threads.x > 1024 || threads.y != 1 || !config.stream) {
    return cudaErrorInvalidConfiguration;
  }
  enqueue([=, thread = std::move(thread)] { run_grid(blocks, threads.x, thread); });
  return cudaSuccess;
}

}  // namespace emulated_cuda
