// Runs the CUDA back end's real kernels and host code on the CPU, and is strict where a card is:
//
// - Work is queued and runs only when the host waits for it.
// - Streams overlap as far as events allow: each task runs only when a wait needs it.
// - A capture is spoilt by what CUDA forbids during one.
// - The host cannot touch device memory, and writes just outside an allocation are reported.
// - A barrier or shuffle that some threads miss is reported.
// - Blocks, warps and threads run in a changing order, so that a race changes the result.
//
// It knows nothing of speed, and does not notice a kernel that is given host memory. One thread at
// a time may use it.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cudamatrix/cuda_device.h"

namespace buna::emulator {

struct Card {
  std::string name = "emulated card";
  int capability = 80;
  size_t free_bytes = size_t{1} << 30;
  bool held_by_another = false;
  bool open = false;  // whether this process has a context on it
  // So few that small tests reach the kernels' grid-stride loops.
  int multiprocessors = 1;
  size_t shared_bytes = size_t{99} << 10;
  int openings = 0;
};

enum class Fault {
  kNone,
  kIdle,       // the kernel does nothing
  kLastBlock,  // its last block does nothing
  kCrash,
  kLastingCrash  // as on a card, every later wait fails too
};

// What is installed. A test may change it, and must put it back.
struct Machine {
  int driver_version = CUDART_VERSION;  // 0 for none
  bool has_cublas = true;
  std::vector<Card> cards = {Card()};
  int64_t launches = 0;   // of kernels, products, copies and graphs
  int current_card = -1;  // of this thread, if any
  bool has_nvml = true;
  std::string driver_release = "1.0", lock_path;

  // Planted faults. A kernel's type names the function that its lambda is in.
  std::function<Fault(const void* kernel, const std::string& type)> fault_of;
  bool captures_fail = false, graphs_drop_a_task = false, skips_products = false;
  bool crashed = false;
};
Machine& machine();

}  // namespace buna::emulator

namespace buna::emulated_gpu {

std::unique_ptr<Device> open_device(GpuPrecision precision, GpuPaths paths = {});

}  // namespace buna::emulated_gpu
