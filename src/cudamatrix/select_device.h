// Turns --use-gpu and --num-threads into a Device.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cudamatrix/self_check/checked_gpu.h"
#include "matrix/cpu_device.h"

namespace buna {

class Options;

struct DeviceOptions {
  // yes (or true): a GPU or an Error that names the cause. no (or false): the CPU.
  // optional: a GPU if one is usable, else the CPU. wait: as yes, but waits for a busy card.
  std::string use_gpu = "no";
  int num_threads = 0;         // of the CPU back end; 0 means default_thread_count()
  std::string precision = {};  // of products: fp32, tf32 or bf16; empty for the default
  // Unless that is fp32. Rounding suits only values of like sizes, as a language model's are.
  CpuPrecision cpu_precision = CpuPrecision::kFp32;
  GpuWork work = GpuWork::kLanguageModel;
  // Those of an earlier run, in place of the fastest. BUNA_GPU_PATHS overrides both.
  std::optional<std::string> gpu_paths = {};

  static DeviceOptions for_fit() { return {"optional", 0, {}, CpuPrecision::kInt16}; }

  void add_to(Options& options);
};

// By default a GPU computes in TF32. Logs what it chose. Of several cards, it takes the one with
// the most free memory.
std::unique_ptr<Device> select_device(const DeviceOptions& options);

// A GPU for scoring, as select_device() would take it, but by default computing in fp32. Null for
// the CPU.
std::unique_ptr<Device> select_gpu(const DeviceOptions& options);

using GpuSource = std::function<std::unique_ptr<Device>(const GpuRequest&)>;

// select_device() with another source of GPUs. `open_gpu` throws as open_checked_gpu() does.
std::unique_ptr<Device> select_device(const DeviceOptions& options, const GpuSource& open_gpu);

}  // namespace buna
