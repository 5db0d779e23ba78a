// What the emulator's parts offer each other.
#pragma once

#include <cuda_runtime.h>

#include <functional>

namespace buna::emulator {

// The queue of all streams. A task reports a fault by throwing Error.
void enqueue(std::function<void()> task);
cudaError_t finish_queue();

// Whether the bytes lie within one allocation.
bool is_device_memory(const void* start, size_t bytes);
void allow_device_memory(bool allowed);

// Calls `thread` for every thread of the grid.
void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread);

}  // namespace buna::emulator
