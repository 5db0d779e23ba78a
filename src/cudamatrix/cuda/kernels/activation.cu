#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/joined.cuh"
#include "cudamatrix/cuda/kernels/lanes.cuh"

namespace buna::gpu {

void BackEnd::perform(const Activation& op) {
  const View values = op.values;
  if (op.target_rms == 0) {
    if (op.nonlinearity == Nonlinearity::kNone) return;
    for_each_element(stream_, values.rows, values.cols, [=] __device__(int r, int c) {
      values(r, c) = activate(op.nonlinearity, values(r, c));
    });
    return;
  }
  for_each_row(stream_, values.rows, values.cols, [=] __device__() {
    float* row = values.row(blockIdx.x);
    const float squared_norm = block_sum<float>(values.cols, [&](int c) {
      row[c] = activate(op.nonlinearity, row[c]);
      return row[c] * row[c];
    });
    const float row_scale = renorm_scale(squared_norm, values.cols, op.target_rms);
    share_in_block(values.cols, [&](int c) { row[c] *= row_scale; });
    if (threadIdx.x == 0) op.row_scales[blockIdx.x] = row_scale;
  });
}

void BackEnd::perform(const Backward<Activation>& op) {
  const int rows = op.values.rows, cols = op.values.cols;
  if (op.target_rms == 0) {
    if (op.nonlinearity == Nonlinearity::kNone) return;
    for_each_element(stream_, rows, cols, [=] __device__(int r, int c) {
      op.gradient(r, c) = activate_backward(op.nonlinearity, op.values(r, c), op.gradient(r, c),
                                            op.repair ? op.repair[c] : 0);
    });
    return;
  }
  for_each_row(stream_, rows, cols, [=] __device__() {
    const float* y = op.values.row(blockIdx.x);
    float* dy = op.gradient.row(blockIdx.x);
    const float row_scale = op.row_scales[blockIdx.x];
    const float along = block_sum<float>(cols, [&](int c) { return y[c] * dy[c]; }) /
                        (cols * op.target_rms * op.target_rms);
    share_in_block(cols, [&](int c) {
      dy[c] = activate_backward(op.nonlinearity, y[c] / row_scale,
                                renorm_backward(y[c], dy[c], row_scale, along),
                                op.repair ? op.repair[c] : 0);
    });
  });
}

void BackEnd::perform(Span<const SelfRepair> ops) {
  const auto size = [](const SelfRepair& op) { return std::pair(1, op.units); };
  for_each_element(stream_, ops, size, [] __device__(const SelfRepair& op, int, int unit) {
    op.terms[unit] = self_repair_term(op, unit);
  });
}

void BackEnd::perform(const Dropout& op) {
  // A row's key is dear, so each thread gets several elements.
  for_each_row(stream_, op.out.rows, op.out.cols / 4, [=] __device__() {
    const int r = blockIdx.x;
    const DropoutRow row = dropout_row(op, r);
    share_in_block(op.out.cols,
                   [&](int c) { op.out(r, c) = op.in(r, c) * dropout_factor(row, c); });
  });
}

}  // namespace buna::gpu
