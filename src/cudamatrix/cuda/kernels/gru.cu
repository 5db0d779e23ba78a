// A step takes one product and one kernel. The products are never in bf16.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/lanes.cuh"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {
namespace {

__device__ GruGates load_three(ConstView all, int r, int c) {
  const int cells = all.cols / 3;
  return {all(r, c), all(r, cells + c), all(r, 2 * cells + c)};
}

__device__ void store_three(const GruGates& gates, View all, int r, int c) {
  const int cells = all.cols / 3;
  all(r, c) = gates.r;
  all(r, cells + c) = gates.z;
  all(r, 2 * cells + c) = gates.n;
}

View at_step(const Gru& op, View batch, int step) {
  return batch.row_range(step * op.sequences, op.sequences);
}

}  // namespace

void BackEnd::perform(const GruCell& op) {
  for_each_element(stream_, op.outputs.rows, op.outputs.cols, [=] __device__(int r, int c) {
    GruGates gates = load_three(op.gates, r, c);
    op.outputs(r, c) = gru_cell(gates, load_three(op.products, r, c), op.earlier(r, c));
    store_three(gates, op.gates, r, c);
  });
}

void BackEnd::perform(const Gru& op) {
  if (op.gates.empty()) return;
  for (int t = 0; t < op.steps; ++t) {
    const View products = at_step(op, op.products, t), earlier = at_step(op, op.outputs, t);
    blas_.multiply(Gemm{earlier, false, op.weights, true, products, 1, 1});
    perform(GruCell{at_step(op, op.gates, t), products, earlier, at_step(op, op.outputs, t + 1)});
  }
}

void BackEnd::perform(const Backward<Gru>& op) {
  if (op.gates.empty()) return;
  for (int t = op.steps - 1; t >= 0; --t) {
    for_each_element(stream_, op.sequences, op.outputs.cols, [=] __device__(int n, int c) {
      const int r = t * op.sequences + n;
      GruGates gates = load_three(op.gates, r, c), recurrent = load_three(op.products, r, c);
      const float kept =
          gru_cell_backward(gates, recurrent, op.outputs(r, c), op.output_gradient(r, c));
      store_three(gates, op.gates, r, c);
      store_three(recurrent, op.products, r, c);
      if (t > 0) op.output_gradient(r - op.sequences, c) += kept;
    });
    if (t == 0) break;
    blas_.multiply(Gemm{at_step(op, op.products, t), false, op.weights, false,
                        at_step(op, op.output_gradient, t - 1), 1, 1});
  }
}

}  // namespace buna::gpu
