#include "cudamatrix/cuda/kernels/joined.cuh"
#include "cudamatrix/cuda/uploader.h"

namespace buna::gpu {
namespace {

BUNA_HOST_DEVICE size_t element_bytes(const Transfer& transfer) {
  const size_t all = reinterpret_cast<uintptr_t>(transfer.to) | transfer.width | transfer.to_pitch;
  return all % sizeof(uint32_t) == 0 ? sizeof(uint32_t) : 1;
}

}  // namespace

void scatter(const Stream& stream, Span<const Transfer> transfers) {
  const auto size = [](const Transfer& transfer) {
    return std::pair(static_cast<int>(transfer.rows),
                     static_cast<int>(transfer.width / element_bytes(transfer)));
  };
  for_each_element(stream, transfers, size, [] __device__(const Transfer& transfer, int r, int c) {
    char* to = static_cast<char*>(transfer.to) + r * transfer.to_pitch;
    const char* from = static_cast<const char*>(transfer.from) + r * transfer.from_pitch;
    if (element_bytes(transfer) == 1) {
      to[c] = from[c];
    } else {
      reinterpret_cast<uint32_t*>(to)[c] = reinterpret_cast<const uint32_t*>(from)[c];
    }
  });
}

}  // namespace buna::gpu
