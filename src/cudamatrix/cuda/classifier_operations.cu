#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/launch.cuh"
#include "matrix/classifier_math.h"

namespace buna::gpu {

class ClassifierKernels final : public ClassifierOperations {
 public:
  explicit ClassifierKernels(BackEnd& device)
      : device_(device), scratch_(device), judged_(device) {}

  void squash_forward(Squashing squashing, View values) override;
  void squash_backward(Squashing squashing, ConstView values, View gradient) override;
  void crowded_product(const SparseProduct& op, bool transposed) override;
  void max_pool(const MaxPool& op) override;
  void max_pool_gradient(const MaxPoolGradient& op) override;
  void pooled_convolution_gradient(const PooledConvolutionGradient& op) override;
  void loss_layer(const LossLayer& op) override;

 private:
  BackEnd& device_;
  DeviceMatrix scratch_;
  DeviceArray<LossSums> judged_;
};

void ClassifierKernels::squash_forward(Squashing squashing, View values) {
  for_each_element(device_.stream(), values.rows, values.cols, [=] __device__(int r, int c) {
    values(r, c) = squash(squashing, values(r, c));
  });
}

void ClassifierKernels::squash_backward(Squashing squashing, ConstView values, View gradient) {
  for_each_element(device_.stream(), values.rows, values.cols, [=] __device__(int r, int c) {
    gradient(r, c) *= squash_slope(squashing, values(r, c));
  });
}

void ClassifierKernels::crowded_product(const SparseProduct& op, bool transposed) {
  const SparseView sparse = op.sparse;
  const View full = scratch_.resize(sparse.rows, transposed ? op.out.rows : op.dense.rows);
  device_.fill(full, 0);
  for_each_element(device_.stream(), 1, sparse.rows, [=] __device__(int, int r) {
    for (int e = sparse.offsets[r]; e < sparse.offsets[r + 1]; ++e) {
      full(r, sparse.columns[e]) += sparse.values[e];
    }
  });
  device_.gemm({full, transposed, op.dense, false, op.out, 1, op.beta});
}

void ClassifierKernels::max_pool(const MaxPool& op) {
  for_each_element(device_.stream(), op.pooled.rows, op.pooled.cols, [=] __device__(int s, int c) {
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

void ClassifierKernels::max_pool_gradient(const MaxPoolGradient& op) {
  if (op.beta == 0) {
    device_.fill(op.in_gradient, 0);
  } else if (op.beta != 1) {
    device_.combine(op.in_gradient, nullptr, op.beta, 0, op.in_gradient);
  }
  const ConstView gradient = op.gradient;
  for_each_element(device_.stream(), gradient.rows, gradient.cols, [=] __device__(int s, int c) {
    const int32_t winner = op.winners[int64_t{s} * gradient.cols + c];
    if (winner != MaxPool::kNoWinner) op.in_gradient(winner, c) += gradient(s, c);
  });
}

// Two dense products cost a GPU less than sums in a fixed order would. One thread owns the columns
// of each filter, so the scatter needs no atomics.
void ClassifierKernels::pooled_convolution_gradient(const PooledConvolutionGradient& op) {
  const int cols = op.gradient.cols, width = op.filters.rows / cols;
  const View products = scratch_.resize(op.rows.rows, op.filters.rows);
  device_.fill(products, 0);
  for_each_element(device_.stream(), 1, cols, [=] __device__(int, int c) {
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
  device_.gemm({products, true, op.rows, false, op.filters_gradient});
  if (op.rows_gradient.empty()) return;
  device_.gemm({products, false, op.filters, false, op.rows_gradient, 1, op.beta});
}

void ClassifierKernels::loss_layer(const LossLayer& op) {
  const int samples = op.outputs.rows;
  judged_.resize(samples);
  LossSums* each = judged_.data();
  for_each_element(device_.stream(), 1, samples,
                   [=] __device__(int, int sample) { each[sample] = judge_sample(op, sample); });
  for_each_row(device_.stream(), 1, samples, [=] __device__() {
    LossSums own;
    share_in_block(samples, [&](int sample) { own += each[sample]; });
    const LossSums all{block_sum(own.samples), block_sum(own.loss), block_sum(own.errors),
                       block_sum(own.top_k_errors)};
    if (threadIdx.x == 0) *op.sums += all;
  });
}

ClassifierOperations& BackEnd::classifier_operations() {
  if (!classifier_operations_) classifier_operations_ = std::make_shared<ClassifierKernels>(*this);
  return *classifier_operations_;
}

}  // namespace buna::gpu
