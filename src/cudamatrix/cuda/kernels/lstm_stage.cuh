// An LSTM's recurrence advances by `delay` steps at a time, as these do not depend on each other.
// This is all of such a stage but its products.
#pragma once

#include "cudamatrix/cuda/bf16.h"
#include "cudamatrix/cuda/kernels/lanes.cuh"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {

// Rows of the gates. The earlier cells and outputs have the same numbers, because of the history.
struct Stage {
  int first, count;
  int continued;  // how many of them have a row `delay` steps later
};

BUNA_HOST_DEVICE inline int history_rows(const Lstm& op) { return op.delay * op.sequences; }

BUNA_HOST_DEVICE inline int stage_count(const Lstm& op) {
  return op.gates.empty() ? 0 : divide_up(op.steps, op.delay);
}

BUNA_HOST_DEVICE inline Stage stage_at(const Lstm& op, int index) {
  const int size = history_rows(op), left = op.gates.rows - index * size;
  const int later = left < size ? 0 : left - size;
  return {index * size, left < size ? left : size, later < size ? later : size};
}

__device__ inline Peepholes load_peepholes(const Lstm& op, int c) {
  return {op.peepholes(0, c), op.peepholes(1, c), op.peepholes(2, c)};
}

__device__ inline Gates load_gates(const Lstm& op, int row, int c) {
  const float* gates = op.gates.row(row) + c;
  const int64_t cells = op.cells.cols;
  return {gates[0], gates[cells], gates[2 * cells], gates[3 * cells]};
}

__device__ inline void store_gates(const Lstm& op, int row, int c, const Gates& values) {
  float* gates = op.gates.row(row) + c;
  const int64_t cells = op.cells.cols;
  gates[0] = values.i;
  gates[cells] = values.f;
  gates[2 * cells] = values.g;
  gates[3 * cells] = values.o;
}

__device__ inline float load_repair(const Lstm& op, int kind, int c) {
  return op.repair.empty() ? 0 : op.repair(kind, c);
}

// Returns m.
__device__ inline float advance_cell(const Lstm& op, int row, int c) {
  const int now = row + history_rows(op);
  Gates gates = load_gates(op, row, c);
  const CellOutput result =
      lstm_cell(gates, load_peepholes(op, c), op.carry_scale() * op.cells(row, c), op.cell_scale());
  store_gates(op, row, c, gates);
  op.cells(now, c) = result.cell;
  return (op.projection.empty() ? op.outputs(now, c) : op.hidden(row, c)) = result.hidden;
}

// Derivatives in flight, for the rows of one stage. Below, a block takes row r of the stage.
struct StageGradients {
  View recurrent;  // of the scaled r, from the later stage
  View cell;       // of the carried cell, from the later stage and then for the earlier one
  View hidden;     // of m
  View through_projection = {};  // if not empty, what `recurrent` adds to that, before truncation
  Bf16View gates = {};           // if not empty, gets a rounded copy of the gates' derivatives
};

__device__ inline float row_truncation(const Lstm& op, const Truncation& rule, float squares,
                                       int row) {
  return truncation_factor(rule, block_sum(squares), row / op.sequences, row % op.sequences);
}

// Truncates what the later stage sent, and adds the output's share to its derivative.
__device__ inline void receive_row(const Lstm& op, Stage stage, const StageGradients& gradients,
                                   int r) {
  const int row = stage.first + r;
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
  share_in_block(gradients.through_projection.cols, [&](int c) {
    gradients.hidden(r, c) += factor * gradients.through_projection(r, c);
  });
}

__device__ inline void differentiate_row(const Lstm& op, Stage stage,
                                         const StageGradients& gradients, int r) {
  const int row = stage.first + r, cells = op.cells.cols;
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
    if (gradients.gates.empty()) return;
    for (int g = 0; g < 4; ++g)
      gradients.gates(r, g * cells + c) = to_bf16(op.gates(row, g * cells + c));
  });
}

}  // namespace buna::gpu
