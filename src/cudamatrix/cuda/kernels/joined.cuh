// One launch for several jobs of a kind. Each row of the grid takes a job, and is as long as the
// largest needs. A job's result does not depend on the others.
#pragma once

#include "base/span.h"
#include "cudamatrix/cuda/joining.h"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {

template <typename Op>
struct Job : Op {
  ElementGrid grid;
};

// A kernel's argument, of which it may have 4 KB.
template <typename Op, typename Item = Job<Op>>
struct Joined {
  Item items[kMostJoined<Op>];
  int count = 0;
  unsigned blocks = 0;

  void add(const Item& item, unsigned its_blocks) {
    BUNA_ASSERT(count < kMostJoined<Op>);
    items[count++] = item;
    blocks = std::max(blocks, its_blocks);
  }
  dim3 grid() const { return dim3(blocks, count); }
};

// `size(op)` gives the rows and columns of its elements.
template <typename Op, typename Size>
auto join(const Stream& stream, Span<const Op> ops, const Size& size) {
  Joined<Op> jobs;
  for (const Op& op : ops) {
    const auto [rows, cols] = size(op);
    const ElementGrid grid(stream, rows, cols);
    jobs.add({op, grid}, grid.blocks());
  }
  return jobs;
}

// Without __grid_constant__, each thread would copy all the jobs.
template <typename Jobs, typename Body>
__global__ void __launch_bounds__(kBlock, kLeastBlocks)
    joined_kernel(const __grid_constant__ Jobs jobs, Body body) {
  body(jobs);
}

// Calls body(jobs) in every thread; blockIdx.y is the job.
template <typename Jobs, typename Body>
void for_each_job(const Stream& stream, const Jobs& jobs, Body body) {
  launch(launch_config(stream, jobs.grid(), kBlock), joined_kernel<Jobs, Body>, jobs, body);
}

template <typename Jobs, typename Body>
__global__ void __launch_bounds__(kBlock, kLeastBlocks)
    joined_element_kernel(const __grid_constant__ Jobs jobs, Body body) {
  const auto& job = jobs.items[blockIdx.y];
  job.grid.visit([&](int r, int c) { body(job, r, c); });
}

// Calls body(op, r, c) once for each element of each.
template <typename Op, typename Size, typename Body>
void for_each_element(const Stream& stream, Span<const Op> ops, const Size& size, Body body) {
  auto jobs = join(stream, ops, size);
  launch(launch_config(stream, jobs.grid(), kBlock), joined_element_kernel<decltype(jobs), Body>,
         jobs, body);
}

}  // namespace buna::gpu
