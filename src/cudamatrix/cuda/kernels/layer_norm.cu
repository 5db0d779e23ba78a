#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {

void BackEnd::perform(const LayerNorm& op) {
  const int dim = op.values.cols;
  for_each_row(stream_, op.values.rows, dim, [=] __device__() {
    float* x = op.values.row(blockIdx.x);
    const float mean = block_sum<float>(dim, [&](int c) { return x[c]; }) / dim;
    const float squares =
        block_sum<float>(dim, [&](int c) { return (x[c] - mean) * (x[c] - mean); });
    const float scale = 1 / sqrtf(squares / dim + op.epsilon);
    share_in_block(dim, [&](int c) {
      x[c] = scale * (x[c] - mean);
      op.output(blockIdx.x, c) = x[c] * op.weights(0, c) + op.weights(1, c);
    });
    if (op.row_scales && threadIdx.x == 0) op.row_scales[blockIdx.x] = scale;
  });
}

void BackEnd::perform(const Backward<LayerNorm>& op) {
  const int dim = op.values.cols;
  for_each_row(stream_, op.values.rows, dim, [=] __device__() {
    const float* x = op.values.row(blockIdx.x);
    float* g = op.gradient.row(blockIdx.x);
    const float mean = block_sum<float>(dim, [&](int c) { return g[c] *= op.weights(0, c); }) / dim;
    const float along = block_sum<float>(dim, [&](int c) { return g[c] * x[c]; }) / dim;
    const float scale = op.row_scales[blockIdx.x];
    share_in_block(dim, [&](int c) { g[c] = scale * (g[c] - mean - along * x[c]); });
  });
}

}  // namespace buna::gpu
