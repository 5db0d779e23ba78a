// A stage takes one product and one kernel. A projection adds a product, and backward a kernel too,
// unless it is folded into the recurrent weights. A projected LSTM's products are never in bf16:
// they are small, and rounding their operands would take more kernels.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/lstm_stage.cuh"

namespace buna::gpu {
namespace {

// `rounded`, unless it is empty, gets a copy of the outputs.
void advance_cells(const Stream& stream, const Lstm& op, Stage stage, Bf16View rounded = {}) {
  for_each_element(stream, stage.count, op.cells.cols, [=] __device__(int r, int c) {
    const float hidden = advance_cell(op, stage.first + r, c);
    if (!rounded.empty()) rounded(r, c) = to_bf16(hidden);
  });
}

// Adds the weights' part of `count` outputs, from output `first`, to the biases already there.
Gemm projection_of(const Lstm& op, Stage stage, int first, int count) {
  return {op.hidden.row_range(stage.first, stage.count),
          false,
          op.projection.row_range(first, count).col_range(0, op.cells.cols),
          true,
          op.outputs.row_range(stage.first + history_rows(op), stage.count).col_range(first, count),
          1,
          1};
}

void forward_by_stages(const Stream& stream, const Blas& blas, const Lstm& op) {
  const int recurrent = op.recurrent_weights.cols;
  for (int index = 0; index < stage_count(op); ++index) {
    const Stage stage = stage_at(op, index);
    blas.multiply(Gemm{op.outputs.row_range(stage.first, stage.count).col_range(0, recurrent),
                       false, op.recurrent_weights, true,
                       op.gates.row_range(stage.first, stage.count), op.recurrent_truncation.scale,
                       1});
    advance_cells(stream, op, stage);
    if (!op.projection.empty()) blas.multiply(projection_of(op, stage, 0, recurrent));
  }
}

// `outputs` starts as the history.
void forward_in_bf16(const Stream& stream, const Blas& blas, const Lstm& op, Bf16View weights,
                     Bf16View outputs) {
  for (int index = 0; index < stage_count(op); ++index) {
    const Stage stage = stage_at(op, index);
    blas.multiply(Bf16Gemm{outputs.row_range(0, stage.count), false, weights, true,
                           op.gates.row_range(stage.first, stage.count),
                           op.recurrent_truncation.scale, 1});
    advance_cells(stream, op, stage, outputs);
  }
}

// No barrier lies between the two, as a thread has the same units in both.
void receive_and_differentiate(const Stream& stream, const Lstm& op, Stage stage,
                               const StageGradients& gradients) {
  for_each_row(stream, stage.count, op.cells.cols, [=] __device__() {
    receive_row(op, stage, gradients, blockIdx.x);
    differentiate_row(op, stage, gradients, blockIdx.x);
  });
}

// `weights` and gradients.gates are empty unless the products are in bf16.
void backward_by_stages(const Stream& stream, const Blas& blas, const Lstm& op,
                        StageGradients gradients, Bf16View weights) {
  const int cells = op.cells.cols;
  for (int index = stage_count(op) - 1; index >= 0; --index) {
    const Stage stage = stage_at(op, index);
    const View output_gradient = op.output_gradient.row_range(stage.first, stage.count);
    const View recurrent = gradients.recurrent.row_range(0, stage.continued);
    if (stage.continued > 0 && weights.empty()) {
      blas.multiply(Gemm{op.gates.row_range(stage.first + stage.count, stage.continued), false,
                         op.recurrent_weights, false, recurrent});
    } else if (stage.continued > 0) {
      blas.multiply(Bf16Gemm{gradients.gates.row_range(0, stage.continued), false, weights, false,
                             recurrent});
    }
    if (op.projection.empty()) {
      gradients.hidden = output_gradient;
      receive_and_differentiate(stream, op, stage, gradients);
      continue;
    }
    for_each_row(stream, stage.continued, cells,
                 [=] __device__() { receive_row(op, stage, gradients, blockIdx.x); });
    blas.multiply(Gemm{output_gradient, false, op.projection.col_range(0, cells), false,
                       gradients.hidden.row_range(0, stage.count)});
    for_each_row(stream, stage.count, cells,
                 [=] __device__() { differentiate_row(op, stage, gradients, blockIdx.x); });
  }
}

// Folding makes a stage's one product larger, and saves it so many launches. The few that it costs
// once need several stages to repay them.
bool folding_pays(const Lstm& op, int saved_launches, double speed) {
  constexpr double kLaunchSeconds = 4e-6;
  constexpr int kLeastStages = 4;
  const double cells = op.cells.cols, rows = history_rows(op);
  return !op.projection.empty() && stage_count(op) >= kLeastStages &&
         2 * rows * 4 * cells * cells < saved_launches * kLaunchSeconds * speed;
}

// The recurrent weights for m, in place of r.
Gemm folding(const Lstm& op, View folded) {
  return {op.recurrent_weights, false,
          op.projection.row_range(0, op.recurrent_weights.cols).col_range(0, op.cells.cols), false,
          folded};
}

}  // namespace

// Leaves the outputs to the caller.
void BackEnd::forward_folded(const Lstm& op) {
  const int cells = op.cells.cols, recurrent = op.recurrent_weights.cols, size = history_rows(op);
  const float scale = op.recurrent_truncation.scale;
  const View weights = folded_weights_.resize(4 * cells, cells),
             bias = matrix_.resize(1, 4 * cells);
  blas_.multiply(folding(op, weights));
  blas_.multiply(Gemm{op.projection.row_range(0, recurrent).col_range(cells, 1), true,
                      op.recurrent_weights, true, bias});
  const View later = op.gates.row_range(size, op.gates.rows - size);
  combine({bias.data, later.rows, later.cols, 0}, nullptr, scale, 1, later);
  for (int index = 0; index < stage_count(op); ++index) {
    const Stage stage = stage_at(op, index);
    const ConstView earlier = index == 0 ? op.outputs.row_range(0, size).col_range(0, recurrent)
                                         : op.hidden.row_range(stage.first - size, stage.count);
    blas_.multiply(Gemm{earlier, false, index == 0 ? op.recurrent_weights : weights, true,
                        op.gates.row_range(stage.first, stage.count), scale, 1});
    advance_cells(stream_, op, stage);
  }
}

// Truncation needs the derivative of r, so a stage's product makes that beside the one of m.
void BackEnd::backward_folded(const Lstm& op) {
  const int cells = op.cells.cols, recurrent = op.recurrent_weights.cols, size = history_rows(op);
  const View weights = folded_weights_.resize(4 * cells, cells + recurrent);
  blas_.multiply(folding(op, weights.col_range(0, cells)));
  copy(op.recurrent_weights, weights.col_range(cells, recurrent));
  const View scratch = matrix_.resize(2 * size + op.gates.rows, weights.cols);
  const View sent = scratch.row_range(0, size);
  const View hidden = scratch.row_range(2 * size, op.gates.rows).col_range(0, cells);
  blas_.multiply(Gemm{op.output_gradient, false, op.projection.col_range(0, cells), false, hidden});
  for (int index = stage_count(op) - 1; index >= 0; --index) {
    const Stage stage = stage_at(op, index);
    if (stage.continued > 0) {
      blas_.multiply(Gemm{op.gates.row_range(stage.first + size, stage.continued), false, weights,
                          false, sent.row_range(0, stage.continued)});
    }
    receive_and_differentiate(
        stream_, op, stage,
        {sent.col_range(cells, recurrent), scratch.row_range(size, size).col_range(0, cells),
         hidden.row_range(stage.first, stage.count), sent.col_range(0, cells)});
  }
}

void BackEnd::perform(const Lstm& op) {
  if (op.gates.empty()) return;
  const int recurrent = op.recurrent_weights.cols, rows = op.gates.rows;
  const bool projected = !op.projection.empty();
  if (projected) {
    perform(Broadcast{op.projection.col_range(op.cells.cols, 1),
                      op.outputs.row_range(history_rows(op), rows)});
  }
  int made = recurrent;  // of the outputs; the others are made for all steps at once
  if (!persistent_forward(op)) {
    if (folding_pays(op, 1, nominal_speed())) {
      forward_folded(op);
      made = 0;
    } else if (uses_bf16() && !projected) {
      const Bf16View weights = rounded_[0].assign(stream_, op.recurrent_weights);
      forward_in_bf16(stream_, blas_, op, weights,
                      rounded_[1].assign(stream_, op.outputs.row_range(0, history_rows(op))));
    } else {
      forward_by_stages(stream_, blas_, op);
    }
  }
  if (projected) perform(projection_of(op, {0, rows, 0}, made, op.outputs.cols - made));
}

void BackEnd::perform(const LstmCell& op) {
  const int64_t cells = op.cells.cols;
  for_each_element(stream_, op.cells.rows, op.cells.cols, [=] __device__(int r, int c) {
    const float* sums = op.gates.row(r) + c;
    Gates gates{sums[0], sums[cells], sums[2 * cells], sums[3 * cells]};
    const CellOutput result =
        lstm_cell(gates, {op.peepholes(0, c), op.peepholes(1, c), op.peepholes(2, c)},
                  op.carry_scale * op.earlier_cells(r, c), op.cell_scale);
    op.cells(r, c) = result.cell;
    op.hidden(r, c) = result.hidden;
  });
}

void BackEnd::perform(const Backward<Lstm>& op) {
  if (op.gates.empty()) return;
  const int cells = op.cells.cols, recurrent = op.recurrent_weights.cols;
  const int padded = static_cast<int>(padded_stride(cells));
  const View scratch = matrix_.resize(stage_at(op, 0).count, 2 * padded + recurrent);
  StageGradients gradients{scratch.col_range(2 * padded, recurrent), scratch.col_range(0, cells),
                           scratch.col_range(padded, cells)};
  if (persistent_backward(op, gradients)) return;
  if (folding_pays(op, 2, nominal_speed())) return backward_folded(op);
  Bf16View weights;
  if (uses_bf16() && op.projection.empty()) {
    weights = rounded_[0].assign(stream_, op.recurrent_weights);
    gradients.gates = rounded_[1].resize(scratch.rows, op.gates.cols);
  }
  backward_by_stages(stream_, blas_, op, gradients, weights);
}

}  // namespace buna::gpu
