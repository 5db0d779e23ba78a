// A whole pass of an LSTM as one kernel, with a block on each multiprocessor and the weights spread
// over their shared memory. Products and work on rows alternate, between barriers of the grid.
#include <cooperative_groups.h>

#include "base/log.h"
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/lstm_stage.cuh"
#include "cudamatrix/cuda/kernels/resident_product.cuh"

namespace buna::gpu {
namespace {

struct Products {
  ResidentProduct recurrent, projection;  // the second is unused without a projection
  size_t shared_bytes;
};

__device__ void grid_barrier() { cooperative_groups::this_grid().sync(); }

__device__ void load(const Lstm& op, const Products& products) {
  products.recurrent.load();
  if (!op.projection.empty()) products.projection.load();
  __syncthreads();
}

// Multiplies, then calls body(r) in one block for each of so many rows.
template <typename Body>
__device__ void multiply_then(const ResidentProduct& product, ConstView in, int rows,
                              const Body& body) {
  product.multiply(in);
  grid_barrier();
  for (int r = blockIdx.x; r < rows; r += gridDim.x) body(r);
  grid_barrier();
}

__global__ void __launch_bounds__(kLargestBlock, 1) forward_kernel(Lstm op, Products products) {
  const int cells = op.cells.cols, recurrent = op.recurrent_weights.cols;
  load(op, products);
  for (int index = 0; index < stage_count(op); ++index) {
    const Stage stage = stage_at(op, index);
    const ConstView earlier =
        op.outputs.row_range(stage.first, stage.count).col_range(0, recurrent);
    multiply_then(products.recurrent, earlier, stage.count, [&](int r) {
      share_in_block(cells, [&](int c) {
        for (int g = 0; g < 4; ++g) {
          op.gates(stage.first + r, g * cells + c) +=
              op.recurrent_truncation.scale * products.recurrent.result(r, g * cells + c);
        }
        advance_cell(op, stage.first + r, c);
      });
    });
    if (op.projection.empty()) continue;
    multiply_then(products.projection, op.hidden.row_range(stage.first, stage.count), stage.count,
                  [&](int r) {
                    float* output = op.outputs.row(stage.first + r + history_rows(op));
                    share_in_block(recurrent,
                                   [&](int c) { output[c] += products.projection.result(r, c); });
                  });
  }
}

// A thread has the same units in all the work on a row, so no barrier lies within it.
__global__ void __launch_bounds__(kLargestBlock, 1)
    backward_kernel(Lstm op, Products products, StageGradients gradients) {
  const auto collect = [](const ResidentProduct& product, int r, View to) {
    share_in_block(to.cols, [&](int c) { to(r, c) = product.result(r, c); });
  };
  load(op, products);
  for (int index = stage_count(op) - 1; index >= 0; --index) {
    const Stage stage = stage_at(op, index);
    const View output_gradient = op.output_gradient.row_range(stage.first, stage.count);
    if (op.projection.empty()) gradients.hidden = output_gradient;
    const ConstView later = op.gates.row_range(stage.first + stage.count, stage.continued);
    multiply_then(products.recurrent, later, stage.count, [&](int r) {
      if (r < stage.continued) collect(products.recurrent, r, gradients.recurrent);
      receive_row(op, stage, gradients, r);
      if (op.projection.empty()) differentiate_row(op, stage, gradients, r);
    });
    if (op.projection.empty()) continue;
    multiply_then(products.projection, output_gradient, stage.count, [&](int r) {
      collect(products.projection, r, gradients.hidden);
      differentiate_row(op, stage, gradients, r);
    });
  }
}

// Nothing if the card cannot hold the weights. Forward, they are transposed.
std::optional<Products> plan(const Stream& stream, const Blas& blas, const Lstm& op, bool forward,
                             DeviceArray<float>& scratch) {
  const Card& card = stream.card();
  if (card.capability < 80 || !card.cooperative) return std::nullopt;
  const GpuPrecision precision = blas.precision();
  auto recurrent =
      ResidentProduct::plan(op.recurrent_weights, forward, precision, card.multiprocessors, 0);
  auto projection = recurrent;
  if (recurrent && !op.projection.empty()) {
    const int outputs = forward ? op.recurrent_weights.cols : op.projection.rows;
    projection =
        ResidentProduct::plan(op.projection.row_range(0, outputs).col_range(0, op.cells.cols),
                              forward, precision, card.multiprocessors, recurrent->shared_end());
  }
  if (!recurrent || !projection) return std::nullopt;
  const size_t shared_bytes = projection->shared_end() * sizeof(float);
  if (shared_bytes > most_dynamic_shared(stream)) return std::nullopt;
  const int rows = stage_at(op, 0).count;
  scratch.resize(std::max(recurrent->partial_floats(rows), projection->partial_floats(rows)));
  recurrent->set_partial_sums(scratch.data());
  projection->set_partial_sums(scratch.data());
  return Products{*recurrent, *projection, shared_bytes};
}

// False if the blocks could not all run at once.
template <typename... Parameters>
bool launch_together(const Stream& stream, size_t shared_bytes, void (*kernel)(Parameters...),
                     Parameters... arguments) {
  allow_dynamic_shared(stream, kernel);
  int resident = 0;
  BUNA_CUDA_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor, &resident, kernel, kLargestBlock,
                 shared_bytes);
  if (resident == 0) return false;
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  cudaLaunchConfig_t config =
      launch_config(stream, dim3(stream.card().multiprocessors), kLargestBlock, shared_bytes);
  config.attrs = &together;
  config.numAttrs = 1;
  launch(config, kernel, arguments...);
  return true;
}

}  // namespace

bool BackEnd::persistent_forward(const Lstm& op) {
  if (!paths_.persistent_lstm) return false;
  const std::optional<Products> products = plan(stream_, blas_, op, true, floats_);
  return note_persistence(op, products && launch_together(stream_, products->shared_bytes,
                                                          forward_kernel, op, *products));
}

bool BackEnd::persistent_backward(const Lstm& op, const StageGradients& gradients) {
  if (!paths_.persistent_lstm) return false;
  const std::optional<Products> products = plan(stream_, blas_, op, false, floats_);
  return note_persistence(
      op, products && launch_together(stream_, products->shared_bytes, backward_kernel, op,
                                      *products, gradients));
}

bool BackEnd::note_persistence(const Lstm& op, bool launched) {
  if (!launched && unfitting_cells_.insert(op.cells.cols).second) {
    BUNA_LOG("{} cannot hold an LSTM of {} cells in the persistent kernel; it takes the plain path",
             stream_.card().name, op.cells.cols);
  }
  return launched;
}

}  // namespace buna::gpu
