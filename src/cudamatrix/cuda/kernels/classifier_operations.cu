#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/launch.cuh"
#include "matrix/classifier_math.h"

namespace buna::gpu {

void BackEnd::perform(const Squash& op) {
  for_each_element(stream_, op.values.rows, op.values.cols, [=] __device__(int r, int c) {
    op.values(r, c) = squash(op.squashing, op.values(r, c));
  });
}

void BackEnd::perform(const Backward<Squash>& op) {
  for_each_element(stream_, op.values.rows, op.values.cols, [=] __device__(int r, int c) {
    op.gradient(r, c) *= squash_slope(op.squashing, op.values(r, c));
  });
}

void BackEnd::perform(const CrowdedProduct& crowded) {
  const auto& [op, transposed] = crowded;
  const SparseView sparse = op.sparse;
  const View full = matrix_.resize(sparse.rows, transposed ? op.out.rows : op.dense.rows);
  fill(full, 0);
  for_each_element(stream_, 1, sparse.rows, [=] __device__(int, int r) {
    for (int e = sparse.offsets[r]; e < sparse.offsets[r + 1]; ++e) {
      full(r, sparse.columns[e]) += sparse.values[e];
    }
  });
  perform(Gemm{full, transposed, op.dense, false, op.out, 1, op.beta});
}

void BackEnd::perform(const MaxPool& op) {
  for_each_element(stream_, op.pooled.rows, op.pooled.cols, [=] __device__(int s, int c) {
    float best = 0;
    int32_t winner = MaxPool::kNoWinner;
    for (int r = op.starts[s]; r < op.starts[s + 1]; ++r) {
      float x = 0;
      if (op.windows.rows == 0) {
        x = op.in(r, c);
      } else {
        for (int e = op.windows.offsets[r]; e < op.windows.offsets[r + 1]; ++e) {
          x += op.windows.values[e] * op.in(op.windows.columns[e], c);
        }
      }
      if (winner == MaxPool::kNoWinner || x > best) {
        best = x;
        winner = r;
      }
    }
    op.pooled(s, c) = best;
    op.winners[int64_t{s} * op.pooled.cols + c] = winner;
  });
}

void BackEnd::perform(const MaxPoolGradient& op) {
  if (op.beta == 0) {
    fill(op.in_gradient, 0);
  } else if (op.beta != 1) {
    combine(op.in_gradient, nullptr, op.beta, 0, op.in_gradient);
  }
  const ConstView gradient = op.gradient;
  for_each_element(stream_, gradient.rows, gradient.cols, [=] __device__(int s, int c) {
    const int32_t winner = op.winners[int64_t{s} * gradient.cols + c];
    if (winner != MaxPool::kNoWinner) op.in_gradient(winner, c) += gradient(s, c);
  });
}

// Two dense products cost a GPU less than sums in a fixed order would. One thread owns the columns
// of each filter, so the scatter needs no atomics.
void BackEnd::perform(const PooledConvolutionGradient& op) {
  const int cols = op.gradient.cols, width = op.filters.rows / cols;
  const View products = matrix_.resize(op.rows.rows, op.filters.rows);
  fill(products, 0);
  for_each_element(stream_, 1, cols, [=] __device__(int, int c) {
    for (int s = 0; s < op.gradient.rows; ++s) {
      const int32_t winner = op.winners[int64_t{s} * cols + c];
      if (winner == MaxPool::kNoWinner) continue;
      for (int e = op.windows.offsets[winner]; e < op.windows.offsets[winner + 1]; ++e) {
        const int32_t place = op.windows.columns[e];
        products(place / width, place % width * cols + c) +=
            op.windows.values[e] * op.gradient(s, c);
      }
    }
  });
  perform(Gemm{products, true, op.rows, false, op.filters_gradient});
  if (op.rows_gradient.empty()) return;
  perform(Gemm{products, false, op.filters, false, op.rows_gradient, 1, op.beta});
}

void BackEnd::perform(const LossLayer& op) {
  const int samples = op.outputs.rows;
  judged_.resize(samples);
  LossSums* each = judged_.data();
  for_each_element(stream_, 1, samples,
                   [=] __device__(int, int sample) { each[sample] = judge_sample(op, sample); });
  for_each_row(stream_, 1, samples, [=] __device__() {
    LossSums own;
    share_in_block(samples, [&](int sample) { own += each[sample]; });
    const LossSums all{block_sum(own.samples), block_sum(own.loss), block_sum(own.errors),
                       block_sum(own.top_k_errors)};
    if (threadIdx.x == 0) *op.sums += all;
  });
}

}  // namespace buna::gpu
