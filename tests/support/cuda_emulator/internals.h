// What the emulator's parts offer each other.
#pragma once

#include <cuda_runtime.h>

#include <functional>

namespace buna::emulator {

// A task reports a fault by throwing Error.
void enqueue(cudaStream_t stream, std::function<void()> task);
const char* last_fault();
// Whether a capture is under way, which the calling function spoils.
bool spoils_capture();

// Whether the bytes lie within one allocation.
bool is_device_memory(const void* start, size_t bytes);
void allow_device_memory(bool allowed);

// Calls `thread` for every thread of the grid.
void run_grid(dim3 blocks, unsigned threads, size_t shared_bytes, bool cooperative,
              const std::function<void()>& thread);

}  // namespace buna::emulator
