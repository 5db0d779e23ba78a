// Device memory is one mapping that can be touched only while queued work runs.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

constexpr size_t kArenaBytes = size_t{1} << 30;
constexpr size_t kAlignment = 256;
constexpr size_t kFence = 256;  // poisoned bytes on each side of an allocation
constexpr char kPoison = -1;    // NaN as a float or double

using Allocations = std::map<const char*, size_t>;  // sizes by address
Allocations on_device, pinned;

char* arena() {
  static void* start =
      mmap(nullptr, kArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  BUNA_ASSERT(start != MAP_FAILED);
  return static_cast<char*>(start);
}

bool holds(const Allocations& allocations, const void* start, size_t bytes) {
  const char* first = static_cast<const char*>(start);
  auto found = allocations.upper_bound(first);
  if (found == allocations.begin()) return false;
  --found;
  return first + bytes <= found->first + found->second;
}

// The offset of the first gap that is large enough.
size_t find_room(size_t bytes) {
  size_t offset = kFence;
  for (const auto& [start, size] : on_device) {
    const size_t taken = start - arena();
    if (offset + bytes + 2 * kFence <= taken) break;
    offset = (taken + size + 2 * kFence + kAlignment - 1) / kAlignment * kAlignment;
  }
  return offset;
}

// The middle of a large allocation is only cleared, as every page in use slows mprotect().
void poison(char* start, size_t bytes) {
  constexpr size_t kMostPoisoned = size_t{1} << 20, kPage = 1 << 16;
  if (bytes <= kMostPoisoned) return void(std::memset(start, kPoison, bytes));
  const size_t first = (start - arena() + kPage) / kPage * kPage;
  madvise(arena() + first, (bytes / kPage - 1) * kPage, MADV_DONTNEED);
  std::memset(start, kPoison, kPage);
  std::memset(start + bytes - kPage, kPoison, kPage);
}

// Callers may ignore what cudaFree() returns, so this ends the program.
void check_fences(const char* start, size_t bytes) {
  for (const char* fence : {start - kFence, start + bytes}) {
    if (std::count(fence, fence + kFence, kPoison) == kFence) continue;
    std::fprintf(stderr, "a kernel wrote outside an allocation of %zu bytes\n", bytes);
    std::abort();
  }
}

}  // namespace

bool is_device_memory(const void* start, size_t bytes) { return holds(on_device, start, bytes); }

void allow_device_memory(bool allowed) {
  BUNA_ASSERT(mprotect(arena(), kArenaBytes, allowed ? PROT_READ | PROT_WRITE : PROT_NONE) == 0);
}

}  // namespace buna::emulator

inline namespace emulated_cuda {

using namespace buna::emulator;

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  const size_t offset = find_room(bytes);
  if (bytes > kArenaBytes || offset + bytes + kFence > kArenaBytes) {
    return cudaErrorMemoryAllocation;
  }
  char* start = arena() + offset;
  on_device[start] = bytes;
  allow_device_memory(true);
  poison(start - kFence, bytes + 2 * kFence);
  allow_device_memory(false);
  *memory = start;
  return cudaSuccess;
}

// Unlike CUDA's, it does not wait for queued work.
cudaError_t cudaFree(void* memory) {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  char* start = static_cast<char*>(memory);
  allow_device_memory(true);
  check_fences(start, on_device.at(start));
  poison(start, on_device.at(start));
  allow_device_memory(false);
  on_device.erase(start);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  *memory = new char[bytes];
  pinned[static_cast<char*>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  pinned.erase(static_cast<char*>(memory));
  delete[] static_cast<char*>(memory);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  if (!stream || !is_device_memory(memory, bytes)) return cudaErrorInvalidValue;
  enqueue(stream, [=] { std::memset(memory, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

// An upload from memory that is not pinned may wait for the stream, so it is refused.
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
  const size_t to_bytes = (rows - 1) * to_pitch + width;
  const size_t from_bytes = (rows - 1) * from_pitch + width;
  const bool placed =
      kind == cudaMemcpyHostToDevice
          ? is_device_memory(to, to_bytes) && holds(pinned, from, from_bytes)
          : is_device_memory(from, from_bytes) &&
                is_device_memory(to, to_bytes) == (kind == cudaMemcpyDeviceToDevice);
  if (!stream || !placed || to_pitch < width || from_pitch < width) return cudaErrorInvalidValue;
  // CUDA would capture it, but each replay would read the host's memory again.
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  enqueue(stream, [=] {
    for (size_t r = 0; r < rows; ++r) {
      std::memcpy(static_cast<char*>(to) + r * to_pitch,
                  static_cast<const char*>(from) + r * from_pitch, width);
    }
  });
  return cudaSuccess;
}

}  // namespace emulated_cuda
