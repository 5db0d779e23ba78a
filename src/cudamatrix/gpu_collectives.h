// What a job of several processes needs of the CUDA back end.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "matrix/collectives.h"
#include "matrix/device.h"

namespace buna::gpu {

// Makes open_device() take this card, modulo the number that the process can see.
void assign_card(int index);

// Copies host memory from the process of rank 0 to the others.
using Broadcast = std::function<void(void* data, size_t bytes)>;

// NCCL's, between GPUs. All processes call this together. Throws Error if NCCL is not to be had.
std::unique_ptr<Collectives> open_collectives(Device& device, int rank, int size,
                                              const Broadcast& broadcast);

}  // namespace buna::gpu
