#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {
namespace {

// A thread sums one column, and then a warp gathers one unit's columns. Backward, the gradient goes
// through the ReLU on the way.
void find_unit_functions(const Stream& stream, const BatchNorm& op, bool backward,
                         UnitSums* column_sums, UnitFunction* functions) {
  const int cols = op.training ? op.input.cols : 0;
  for_each_element(stream, 1, cols, [=] __device__(int, int c) {
    UnitSums sums;
    for (int r = 0; r < op.input.rows; ++r) {
      if (backward && op.relu && !(op.output(r, c) > 0)) op.output_gradient(r, c) = 0;
      const double term = backward ? op.output_gradient(r, c) : op.input(r, c);
      sums.plain += term;
      sums.times_input += term * op.input(r, c);
    }
    column_sums[c] = sums;
  });
  const int units = op.units();
  const int sharers = cols > units ? kWarp : 1;
  for_each_thread(stream, dim3(divide_up(units, kWarp / sharers)), kWarp, [=] __device__() {
    const int thread = blockIdx.x * kWarp + threadIdx.x, unit = thread / sharers;
    if (unit >= units) return;
    UnitSums sums;
    for (int c = unit + thread % sharers * units; c < cols; c += sharers * units) {
      sums.plain += column_sums[c].plain;
      sums.times_input += column_sums[c].times_input;
    }
    if (sharers > 1) sums = {warp_sum(sums.plain), warp_sum(sums.times_input)};
    if (thread % sharers != 0) return;
    functions[unit] = backward ? batch_norm_gradient_function(op, unit, sums)
                               : batch_norm_function(op, unit, sums);
  });
}

void apply_unit_functions(const Stream& stream, const BatchNorm& op, bool backward,
                          const UnitFunction* functions) {
  for_each_element(stream, op.input.rows, op.input.cols, [=] __device__(int r, int c) {
    const UnitFunction function = functions[c % op.units()];
    float value = function.input * op.input(r, c) + function.constant;
    if (backward) {
      op.input_gradient(r, c) = value + function.gradient * op.output_gradient(r, c);
      return;
    }
    if (!op.residual.empty()) value += op.residual(r, c);
    op.output(r, c) = op.relu && value < 0 ? 0 : value;
  });
}

void batch_norm(const Stream& stream, const BatchNorm& op, bool backward,
                DeviceArray<UnitSums>& sums, DeviceArray<UnitFunction>& functions) {
  sums.resize(op.input.cols);
  functions.resize(op.units());
  find_unit_functions(stream, op, backward, sums.data(), functions.data());
  apply_unit_functions(stream, op, backward, functions.data());
}

}  // namespace

void BackEnd::perform(const BatchNorm& op) {
  batch_norm(stream_, op, false, unit_sums_, unit_functions_);
}

void BackEnd::perform(const Backward<BatchNorm>& op) {
  batch_norm(stream_, op, true, unit_sums_, unit_functions_);
}

}  // namespace buna::gpu
