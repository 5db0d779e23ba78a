#include <cfloat>

#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/lanes.cuh"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {

void BackEnd::perform(const RmsNorm& op) {
  const int dim = op.values.cols;
  for_each_row(stream_, op.values.rows, dim, [=] __device__() {
    float* x = op.values.row(blockIdx.x);
    const float squares = block_sum<float>(dim, [&](int c) { return x[c] * x[c]; });
    const float scale = 1 / sqrtf(squares / dim + op.epsilon);
    share_in_block(dim, [&](int c) { x[c] = scale * x[c] * op.gains[c]; });
  });
}

void BackEnd::perform(const SelfGate& op) {
  for_each_element(stream_, op.x.rows, op.x.cols, [=] __device__(int r, int c) {
    const float gated = self_gated(op.x(r, c), op.linear, op.cubic);
    op.output(r, c) = op.factors.empty() ? gated : gated * op.factors(r, c);
  });
}

void BackEnd::perform(const Rotation& op) {
  const int half = op.head_dim / 2;
  for_each_element(stream_, op.values.rows, op.values.cols / 2, [=] __device__(int r, int pair) {
    const float angle = static_cast<float>(op.positions[r]) * op.frequencies[pair % half];
    const float cosine = cosf(angle), sine = sinf(angle);
    float* first = &op.values(r, pair / half * op.head_dim + pair % half);
    const float x = first[0], y = first[half];
    first[0] = x * cosine - y * sine;
    first[half] = y * cosine + x * sine;
  });
}

// A warp takes one head of one query. Its threads score a key each, and then share out the columns.
void BackEnd::perform(const TreeAttention& op) {
  const int dim = op.head_dim, sharing = op.queries.cols / op.keys.cols;
  for_each_thread(stream_, dim3(op.queries.rows, op.queries.cols / dim), kWarp, [=] __device__() {
    __shared__ float weights[kWarp];
    const int lane = threadIdx.x, head = blockIdx.y, col = head / sharing * dim;
    const float* query = &op.queries(blockIdx.x, head * dim);
    float* out = &op.output(blockIdx.x, head * dim);
    const int begin = op.offsets[blockIdx.x], end = op.offsets[blockIdx.x + 1];
    float peak = -FLT_MAX, total = 0;
    for (int first = begin; first < end; first += kWarp) {
      const int count = end - first < kWarp ? end - first : kWarp;
      float score = -FLT_MAX;
      if (lane < count) {
        const float* key = &op.keys(op.attended[first + lane], col);
        score = 0;
        for (int c = 0; c < dim; ++c) score += query[c] * key[c];
        score /= sqrtf(static_cast<float>(dim));
      }
      const float old_peak = peak;
      peak = fmaxf(peak, warp_reduce(score, [](float a, float b) { return fmaxf(a, b); }));
      const float keep = expf(old_peak - peak), weight = expf(score - peak);
      weights[lane] = weight;
      total = keep * total + warp_sum(weight);
      __syncthreads();
      share_in_block(dim, [&](int c) {
        float sum = first == begin ? 0 : keep * out[c];
        for (int i = 0; i < count; ++i) {
          sum += weights[i] * op.values(op.attended[first + i], col + c);
        }
        out[c] = sum;
      });
      __syncthreads();
    }
    share_in_block(dim, [&](int c) { out[c] /= total; });
  });
}

}  // namespace buna::gpu
