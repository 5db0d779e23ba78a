#include "cudamatrix/select_device.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "cudamatrix/cuda_device.h"
#include "io/options.h"
#include "matrix/cpu_device.h"

namespace buna {
namespace {

using GpuSource = std::function<std::unique_ptr<Device>()>;

std::unique_ptr<Device> wait_for_gpu(const GpuSource& open_gpu) {
  for (bool first = true;; first = false) {
    try {
      return open_gpu();
    } catch (const GpuBusy& busy) {
      if (first) BUNA_LOG("Waiting for a GPU: {}", busy.what());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(first ? 100 : 2000));
  }
}

// Returns null to leave the work to the CPU.
std::unique_ptr<Device> select_gpu(const DeviceOptions& options, const GpuSource& open_gpu) {
  if (options.num_threads < 0) fail("--num-threads must be 0 or more, not {}", options.num_threads);
  const std::string& use_gpu = options.use_gpu;
  if (use_gpu == "no" || use_gpu == "false") return nullptr;
  if (use_gpu != "yes" && use_gpu != "true" && use_gpu != "optional" && use_gpu != "wait") {
    fail("--use-gpu must be yes, no, optional or wait, not '{}'", use_gpu);
  }
  try {
    return use_gpu == "wait" ? wait_for_gpu(open_gpu) : open_gpu();
  } catch (const Error& error) {
    if (use_gpu != "optional") {
      fail("--use-gpu={}, but no GPU is usable: {} (--use-gpu=no computes on the CPU)", use_gpu,
           error.what());
    }
    BUNA_LOG("No GPU is usable: {}", error.what());
    return nullptr;
  }
}

}  // namespace

void DeviceOptions::add_to(Options& options) {
  options.add("use-gpu", &use_gpu,
              "yes, no, optional (a GPU if one is usable) or wait (until a busy GPU is free)");
  options.add("num-threads", &num_threads,
              "Threads that compute on the CPU. 0 means OMP_NUM_THREADS, else the scheduler's "
              "allotment, else all cores");
}

std::unique_ptr<Device> select_device(const DeviceOptions& options) {
  return select_device(options, [] { return gpu::open_device(GpuPrecision::kTf32); });
}

std::unique_ptr<Device> select_gpu(const DeviceOptions& options) {
  auto gpu = select_gpu(options, [] { return gpu::open_device(GpuPrecision::kFp32); });
  BUNA_LOG("Computing on {}", gpu ? gpu->description() : "the CPU");
  return gpu;
}

std::unique_ptr<Device> select_device(const DeviceOptions& options, const GpuSource& open_gpu) {
  std::unique_ptr<Device> device = select_gpu(options, open_gpu);
  if (!device) device = make_cpu_device(options.num_threads);
  BUNA_LOG("Computing on {}", device->description());
  return device;
}

}  // namespace buna
