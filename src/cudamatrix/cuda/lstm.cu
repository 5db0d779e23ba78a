// The recurrence advances by `delay` steps at a time, as these do not depend on each other. Each
// such stage takes one product and one kernel, or with a projection two products.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/lanes.cuh"
#include "cudamatrix/cuda/launch.cuh"

namespace buna::gpu {
namespace {

// Rows of the gates. The earlier cells and outputs have the same numbers, because of the history.
struct Stage {
  int first, count;
  int continued;  // how many of them have a row `delay` steps later
};

BUNA_HOST_DEVICE int history_rows(const Lstm& op) { return op.delay * op.sequences; }

int stage_count(const Lstm& op) { return op.gates.empty() ? 0 : divide_up(op.steps, op.delay); }

Stage stage_at(const Lstm& op, int index) {
  const int size = history_rows(op), left = op.gates.rows - index * size;
  return {index * size, std::min(size, left), std::clamp(left - size, 0, size)};
}

__device__ Peepholes load_peepholes(const Lstm& op, int c) {
  return {op.peepholes(0, c), op.peepholes(1, c), op.peepholes(2, c)};
}

__device__ Gates load_gates(const Lstm& op, int row, int c) {
  const float* gates = op.gates.row(row) + c;
  const int64_t cells = op.cells.cols;
  return {gates[0], gates[cells], gates[2 * cells], gates[3 * cells]};
}

__device__ void store_gates(const Lstm& op, int row, int c, const Gates& values) {
  float* gates = op.gates.row(row) + c;
  const int64_t cells = op.cells.cols;
  gates[0] = values.i;
  gates[cells] = values.f;
  gates[2 * cells] = values.g;
  gates[3 * cells] = values.o;
}

__device__ float load_repair(const Lstm& op, int kind, int c) {
  return op.repair.empty() ? 0 : op.repair(kind, c);
}

void advance_cells(const Stream& stream, const Lstm& op, Stage stage) {
  for_each_element(stream, stage.count, op.cells.cols, [=] __device__(int r, int c) {
    const int row = stage.first + r, now = row + history_rows(op);
    Gates gates = load_gates(op, row, c);
    const CellOutput result = lstm_cell(gates, load_peepholes(op, c),
                                        op.carry_scale() * op.cells(row, c), op.cell_scale());
    store_gates(op, row, c, gates);
    op.cells(now, c) = result.cell;
    (op.projection.empty() ? op.outputs(now, c) : op.hidden(row, c)) = result.hidden;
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

// Derivatives in flight, for the rows of one stage. In the kernels below a block takes a row.
struct StageGradients {
  View recurrent;  // of the scaled r, from the later stage
  View cell;       // of the carried cell, from the later stage and then for the earlier one
  View hidden;     // of m
};

__device__ float row_truncation(const Lstm& op, const Truncation& rule, float squares, int row) {
  return truncation_factor(rule, block_sum(squares), row / op.sequences, row % op.sequences);
}

// Truncates what the later stage sent, and adds the output's share to its derivative.
__device__ void receive_row(const Lstm& op, Stage stage, const StageGradients& gradients) {
  const int r = blockIdx.x, row = stage.first + r;
  if (r >= stage.continued) return;
  const float* recurrent = gradients.recurrent.row(r);
  float* cell = gradients.cell.row(r);
  const int joint_cells = op.joint ? op.cells.cols : 0;
  float squares = 0;
  share_in_block(gradients.recurrent.cols, [&](int c) { squares += recurrent[c] * recurrent[c]; });
  share_in_block(joint_cells, [&](int c) { squares += cell[c] * cell[c]; });
  const Truncation rule = op.joint ? Truncation(op.cell_truncation) : op.recurrent_truncation;
  const float factor = row_truncation(op, rule, squares, row);
  share_in_block(gradients.recurrent.cols,
                 [&](int c) { op.output_gradient(row, c) += factor * recurrent[c]; });
  share_in_block(joint_cells, [&](int c) { cell[c] *= factor; });
}

__device__ void differentiate_row(const Lstm& op, Stage stage, const StageGradients& gradients) {
  const int r = blockIdx.x, row = stage.first + r, cells = op.cells.cols;
  float* cell = gradients.cell.row(r);
  float squares = 0;
  share_in_block(cells, [&](int c) {
    const float through_output = lstm_output_backward(
        op.gates(row, 3 * cells + c), op.peepholes(2, c), op.cells(row + history_rows(op), c),
        gradients.hidden(r, c), load_repair(op, 3, c), load_repair(op, 4, c));
    cell[c] = r < stage.continued ? cell[c] + through_output : through_output;
    squares += cell[c] * cell[c];
  });
  const float factor = op.joint ? 1 : row_truncation(op, op.cell_truncation, squares, row);
  share_in_block(cells, [&](int c) {
    Gates gates = load_gates(op, row, c);
    const Gates repair{load_repair(op, 0, c), load_repair(op, 1, c), load_repair(op, 2, c), 0};
    cell[c] = lstm_cell_backward(gates, load_peepholes(op, c), op.carry_scale() * op.cells(row, c),
                                 factor * cell[c], repair);
    store_gates(op, row, c, gates);
  });
}

}  // namespace

void BackEnd::lstm_forward(const Lstm& op) {
  const int recurrent = op.recurrent_weights.cols, rows = op.gates.rows;
  const bool projected = !op.projection.empty();
  if (projected) {
    broadcast(op.projection.col_range(op.cells.cols, 1),
              op.outputs.row_range(history_rows(op), rows));
  }
  for (int index = 0; index < stage_count(op); ++index) {
    const Stage stage = stage_at(op, index);
    gemm({op.outputs.row_range(stage.first, stage.count).col_range(0, recurrent), false,
          op.recurrent_weights, true, op.gates.row_range(stage.first, stage.count),
          op.recurrent_truncation.scale, 1});
    advance_cells(stream_, op, stage);
    if (projected) gemm(projection_of(op, stage, 0, recurrent));
  }
  // The outputs that do not recur are made for all steps at once.
  if (projected) gemm(projection_of(op, {0, rows, 0}, recurrent, op.outputs.cols - recurrent));
}

void BackEnd::lstm_backward(const Lstm& op) {
  const int cells = op.cells.cols, recurrent = op.recurrent_weights.cols;
  const int padded = static_cast<int>(padded_stride(cells));
  const View scratch = matrix_.resize(stage_at(op, 0).count, 2 * padded + recurrent);
  StageGradients gradients{scratch.col_range(2 * padded, recurrent), scratch.col_range(0, cells),
                           scratch.col_range(padded, cells)};
  for (int index = stage_count(op) - 1; index >= 0; --index) {
    const Stage stage = stage_at(op, index);
    const View output_gradient = op.output_gradient.row_range(stage.first, stage.count);
    gemm({op.gates.row_range(stage.first + stage.count, stage.continued), false,
          op.recurrent_weights, false, gradients.recurrent.row_range(0, stage.continued)});
    if (op.projection.empty()) {
      gradients.hidden = output_gradient;
      // No barrier lies between the two, as a thread has the same units in both.
      for_each_row(stream_, stage.count, cells, [=] __device__() {
        receive_row(op, stage, gradients);
        differentiate_row(op, stage, gradients);
      });
      continue;
    }
    for_each_row(stream_, stage.continued, cells,
                 [=] __device__() { receive_row(op, stage, gradients); });
    gemm({output_gradient, false, op.projection.col_range(0, cells), false,
          gradients.hidden.row_range(0, stage.count)});
    for_each_row(stream_, stage.count, cells,
                 [=] __device__() { differentiate_row(op, stage, gradients); });
  }
}

}  // namespace buna::gpu
