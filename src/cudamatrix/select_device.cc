#include "cudamatrix/select_device.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "cudamatrix/self_check/trial_step.h"
#include "io/options.h"

namespace buna {
namespace {

GpuPrecision parse_precision(const std::string& name) {
  if (name == "fp32") return GpuPrecision::kFp32;
  if (name == "tf32") return GpuPrecision::kTf32;
  if (name == "bf16") return GpuPrecision::kBf16;
  fail("--precision must be fp32, tf32 or bf16, not '{}'", name);
}

std::unique_ptr<Device> wait_for_gpu(const std::function<std::unique_ptr<Device>()>& open_gpu) {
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
std::unique_ptr<Device> find_gpu(const DeviceOptions& options, GpuPrecision precision,
                                 const GpuSource& source) {
  if (options.num_threads < 0) fail("--num-threads must be 0 or more, not {}", options.num_threads);
  const std::string& use_gpu = options.use_gpu;
  if (use_gpu == "no" || use_gpu == "false") return nullptr;
  if (use_gpu != "yes" && use_gpu != "true" && use_gpu != "optional" && use_gpu != "wait") {
    fail("--use-gpu must be yes, no, optional or wait, not '{}'", use_gpu);
  }
  GpuRequest request{precision, options.work};
  if (const char* names = std::getenv("BUNA_GPU_PATHS")) {
    request.paths = GpuPaths::parse(names);
  } else if (options.gpu_paths) {
    request.paths = GpuPaths::parse(*options.gpu_paths);
  }
  const auto open_gpu = [&] { return source(request); };
  try {
    return use_gpu == "wait" ? wait_for_gpu(open_gpu) : open_gpu();
  } catch (const Error& error) {
    if (use_gpu != "optional") {
      fail("--use-gpu={}, but no GPU is usable: {} (--use-gpu=no computes on the CPU)", use_gpu,
           error.what());
    }
    const bool faulty = dynamic_cast<const GpuFaulty*>(&error) != nullptr;
    BUNA_LOG_AT(faulty ? "WARNING" : "LOG", "No GPU is usable: {}", error.what());
    return nullptr;
  }
}

std::unique_ptr<Device> select_gpu(const DeviceOptions& options, GpuPrecision by_default,
                                   const GpuSource& source) {
  const bool given = !options.precision.empty();
  const GpuPrecision precision = given ? parse_precision(options.precision) : by_default;
  std::unique_ptr<Device> gpu = find_gpu(options, precision, source);
  if (!gpu && given && precision != GpuPrecision::kFp32 &&
      options.cpu_precision == CpuPrecision::kFp32) {
    BUNA_LOG("--precision={} is for a GPU; the CPU computes in fp32", options.precision);
  }
  return gpu;
}

std::unique_ptr<Device> open_card(const GpuRequest& request) {
  return open_checked_gpu(request, {gpu::open_device, time_trial_step});
}

}  // namespace

void DeviceOptions::add_to(Options& options) {
  options.add("use-gpu", &use_gpu,
              "yes, no, optional (a GPU if one is usable) or wait (until a busy GPU is free)");
  options.add("num-threads", &num_threads,
              "Threads that compute on the CPU. 0 means OMP_NUM_THREADS, else the scheduler's "
              "allotment, else all cores");
  options.add(
      "precision", &precision,
      "Of matrix products: fp32, tf32 or bf16. By default tf32 in training, and fp32 on text and "
      "lattices. A CPU computes in fp32, but rnnlm-fit rounds to 16-bit integers unless this is "
      "fp32");
}

std::unique_ptr<Device> select_device(const DeviceOptions& options) {
  return select_device(options, open_card);
}

std::unique_ptr<Device> select_gpu(const DeviceOptions& options) {
  DeviceOptions scoring = options;
  scoring.work = GpuWork::kScoring;
  auto gpu = select_gpu(scoring, GpuPrecision::kFp32, open_card);
  BUNA_LOG("Computing on {}", gpu ? gpu->description() : "the CPU");
  return gpu;
}

std::unique_ptr<Device> select_device(const DeviceOptions& options, const GpuSource& open_gpu) {
  std::unique_ptr<Device> device = select_gpu(options, GpuPrecision::kTf32, open_gpu);
  const CpuPrecision cpu =
      options.precision == "fp32" ? CpuPrecision::kFp32 : options.cpu_precision;
  if (!device) device = make_cpu_device(options.num_threads, cpu);
  BUNA_LOG("Computing on {}", device->description());
  return device;
}

}  // namespace buna
