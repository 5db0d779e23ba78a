// Turns --use-gpu and --num-threads into a Device.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "matrix/device.h"

namespace buna {

class Options;

struct DeviceOptions {
  // yes (or true): a GPU or an Error that names the cause. no (or false): the CPU.
  // optional: a GPU if one is usable, else the CPU. wait: as yes, but waits for a busy card.
  std::string use_gpu = "no";
  int num_threads = 0;  // of the CPU back end; 0 means default_thread_count()

  void add_to(Options& options);
};

// Logs what it chose. Of several cards, it takes the one with the most free memory.
std::unique_ptr<Device> select_device(const DeviceOptions& options);

// The GPU that select_device() would take, computing in full single precision. Null for the CPU.
std::unique_ptr<Device> select_gpu(const DeviceOptions& options);

// select_device() with another source of GPUs. `open_gpu` throws as gpu::open_device() does.
std::unique_ptr<Device> select_device(const DeviceOptions& options,
                                      const std::function<std::unique_ptr<Device>()>& open_gpu);

}  // namespace buna
