// How kernels are started and how their threads share the work. A kernel is a __device__ lambda
// that captures its arguments by value. Blocks are one-dimensional and made of whole warps.
#pragma once

#include <algorithm>

#include "base/host_device.h"
#include "cudamatrix/cuda/status.h"
#include "cudamatrix/cuda/stream.h"

namespace buna::gpu {

constexpr int kWarp = 32;
constexpr int kBlock = 256;
// For launch bounds. Without it, the compiler spills registers to fit more blocks on a processor.
constexpr int kLeastBlocks = 2;
constexpr int kLargestBlock = 512;

BUNA_HOST_DEVICE inline int divide_up(int a, int b) {
  return static_cast<int>((int64_t{a} + b - 1) / b);
}

// Enough blocks to keep the card busy. Larger jobs loop.
inline int full_grid(const Stream& stream) { return 16 * stream.card().multiprocessors; }

inline cudaLaunchConfig_t launch_config(const Stream& stream, dim3 blocks, int threads,
                                        size_t shared_bytes = 0) {
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = dim3(threads);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = stream.handle();
  return config;
}

template <typename... Parameters>
void launch(const cudaLaunchConfig_t& config, void (*kernel)(Parameters...),
            Parameters... arguments) {
  if (config.gridDim.x == 0 || config.gridDim.y == 0) return;
  BUNA_CUDA_CALL(cudaLaunchKernelEx, &config, kernel, arguments...);
}

template <typename Body>
__global__ void __launch_bounds__(kLargestBlock) thread_kernel(Body body) {
  body();
}

// Calls body() in every thread.
template <typename Body>
void for_each_thread(const Stream& stream, dim3 blocks, int threads, Body body) {
  launch(launch_config(stream, blocks, threads), thread_kernel<Body>, body);
}

// The block's shared memory, of the size given at the launch.
template <typename T>
__device__ T* dynamic_shared() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) unsigned char memory[];
  return reinterpret_cast<T*>(memory);
#else
  return static_cast<T*>(emulated_dynamic_shared());
#endif
}

// The most that a kernel can be given. The rest is for the reductions below.
inline size_t most_dynamic_shared(const Stream& stream) {
  return stream.card().shared_bytes - 1024;
}

template <typename Kernel>
void allow_dynamic_shared(const Stream& stream, Kernel* kernel) {
  stream.make_current();
  BUNA_CUDA_CALL(cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                 static_cast<int>(most_dynamic_shared(stream)));
}

// Calls body() once.
template <typename Body>
void in_one_thread(const Stream& stream, Body body) {
  for_each_thread(stream, dim3(1), 1, body);
}

// For a block that shares so many elements.
inline int threads_for(int elements) {
  return std::clamp(divide_up(elements, 2 * kWarp) * kWarp, kWarp, kLargestBlock);
}

// Calls body() in every thread of one block for each row; blockIdx.x is the row.
template <typename Body>
void for_each_row(const Stream& stream, int rows, int cols, Body body) {
  for_each_thread(stream, dim3(rows), threads_for(cols), body);
}

// Shares a matrix among blocks of kBlock threads. Neighbouring threads take neighbouring elements.
struct ElementGrid {
  int rows = 0, cols = 0;
  int width = 1;             // of the tile that a block takes at a time
  int across = 0, down = 0;  // blocks

  ElementGrid() = default;
  ElementGrid(const Stream& stream, int rows, int cols) : rows(rows), cols(cols) {
    while (width < cols && width < kBlock) width *= 2;
    across = std::min(divide_up(cols, width), full_grid(stream));
    down = std::min(divide_up(rows, kBlock / width),
                    divide_up(full_grid(stream), std::max(across, 1)));
  }
  BUNA_HOST_DEVICE unsigned blocks() const { return across * down; }

  // Calls body(r, c) for this thread's elements. A block past blocks() has none.
  template <typename Body>
  __device__ void visit(const Body& body) const {
    if (blockIdx.x >= blocks()) return;
    const int height = kBlock / width,
              first_col = blockIdx.x % across * width + threadIdx.x % width;
    for (int r = blockIdx.x / across * height + threadIdx.x / width; r < rows; r += down * height) {
      for (int c = first_col; c < cols; c += across * width) body(r, c);
    }
  }
};

template <typename Body>
__global__ void __launch_bounds__(kBlock, kLeastBlocks)
    element_kernel(ElementGrid grid, Body body) {
  grid.visit(body);
}

// Calls body(r, c) once for each element.
template <typename Body>
void for_each_element(const Stream& stream, int rows, int cols, Body body) {
  const ElementGrid grid(stream, rows, cols);
  launch(launch_config(stream, grid.blocks(), kBlock), element_kernel<Body>, grid, body);
}

// Calls body(i) for this thread's share of [0, count), which its block takes together. A thread's
// share is the same every time.
template <typename Body>
__device__ void share_in_block(int count, const Body& body) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) body(i);
}

// Reductions combine in a fixed order, so results repeat. Every thread of the warp or block must
// call them, and every one gets the same result.
template <typename T, typename Combine>
__device__ T warp_reduce(T value, const Combine& combine) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffffU, value, distance));
  }
  return value;
}

// Also a barrier.
template <typename T, typename Combine>
__device__ T block_reduce(T value, const Combine& combine) {
  __shared__ T of_warp[kLargestBlock / kWarp];
  value = warp_reduce(value, combine);
  if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = combine(value, of_warp[warp]);
  __syncthreads();
  return value;
}

template <typename T>
__device__ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T>
__device__ T block_sum(T value) {
  return block_reduce(value, [](T a, T b) { return a + b; });
}

// The sum of term(i) over [0, count).
template <typename T, typename Term>
__device__ T block_sum(int count, const Term& term) {
  T sum = 0;
  share_in_block(count, [&](int i) { sum += term(i); });
  return block_sum(sum);
}

// True in the last of `blocks` blocks to come here, which may then read with __ldcg() what the
// others wrote before. *arrivals is 0 before and after.
__device__ inline bool last_to_arrive(int32_t* arrivals, int blocks) {
  __shared__ bool last;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    last = atomicAdd(arrivals, 1) == blocks - 1;
    if (last) *arrivals = 0;
    __threadfence();
  }
  __syncthreads();
  return last;
}

// Adds up the warps' values lane by lane, and returns the sum to the first warp.
template <typename T>
__device__ T sum_over_warps(T value) {
  __shared__ T values[kLargestBlock];
  values[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x < kWarp) {
    for (unsigned i = threadIdx.x + kWarp; i < blockDim.x; i += kWarp) value += values[i];
  }
  __syncthreads();
  return value;
}

}  // namespace buna::gpu
