// As for the LSTM, each thread takes some sequences through every time step.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/gru.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/packed_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

template <typename Place>
HWY_INLINE GruGates load_three(Place at, const float* row, int64_t cells) {
  return {at.load(row), at.load(row + cells), at.load(row + 2 * cells)};
}

template <typename Place>
HWY_INLINE void store_three(Place at, const GruGates& gates, float* row, int64_t cells) {
  at.store(gates.r, row);
  at.store(gates.z, row + cells);
  at.store(gates.n, row + 2 * cells);
}

void gru_row(const GruCell& op, int row) {
  const int cells = op.outputs.cols;
  const float *products = op.products.row(row), *earlier = op.earlier.row(row);
  float *sums = op.gates.row(row), *output = op.outputs.row(row);
  for_vectors(cells, [=](auto at) {
    GruGates gates = load_three(at, sums, cells);
    at.store(gru_cell(gates, load_three(at, products, cells), at.load(earlier)), output);
    store_three(at, gates, sums, cells);
  });
}

// `earlier_gradient` is null at the first step.
void gru_row_backward(const Gru& op, int row, float* earlier_gradient) {
  const int cells = op.outputs.cols;
  const float *earlier = op.outputs.row(row), *gradient = op.output_gradient.row(row);
  float *sums = op.gates.row(row), *products = op.products.row(row);
  for_vectors(cells, [=](auto at) {
    GruGates gates = load_three(at, sums, cells), recurrent = load_three(at, products, cells);
    const Lanes kept = gru_cell_backward(gates, recurrent, at.load(earlier), at.load(gradient));
    store_three(at, gates, sums, cells);
    store_three(at, recurrent, products, cells);
    if (earlier_gradient) at.store(at.load(earlier_gradient) + kept, earlier_gradient);
  });
}

PackedMatrix pack_recurrence(Context& context, ConstView weights, bool transposed) {
  PackedMatrix packed = PackedMatrix::shaped_like(context, weights, transposed);
  packed.data = context.packed.get(packed.size());
  pack(context, weights, transposed, packed);
  return packed;
}

}  // namespace

void gru_forward_impl(Context& context, const Gru& op) {
  const PackedMatrix weights = pack_recurrence(context, op.weights, true);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), kLeftBlockSize);
  for_shares(context, op.sequences, [&](Share share, int thread) {
    for (int t = 0; t < op.steps; ++t) {
      const View products = share.at(op.products, t), earlier = share.at(op.outputs, t);
      multiply_packed(earlier, false, weights, 1, 1, products, scratch.of(thread));
      const GruCell step{share.at(op.gates, t), products, earlier, share.at(op.outputs, t + 1)};
      for (int n = 0; n < share.count; ++n) gru_row(step, n);
    }
  });
}

void gru_backward_impl(Context& context, const Gru& op) {
  const PackedMatrix weights = pack_recurrence(context, op.weights, false);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), kLeftBlockSize);
  for_shares(context, op.sequences, [&](Share share, int thread) {
    for (int t = op.steps - 1; t >= 0; --t) {
      const View earlier = t > 0 ? share.at(op.output_gradient, t - 1) : View();
      for (int n = 0; n < share.count; ++n) {
        gru_row_backward(op, t * op.sequences + share.first + n, t > 0 ? earlier.row(n) : nullptr);
      }
      multiply_packed(share.at(op.products, t), false, weights, 1, 1, earlier, scratch.of(thread));
    }
  });
}

void gru_cell_impl(Context& context, const GruCell& op) {
  context.for_rows(op.gates.rows, op.gates.cols, [&](int row) { gru_row(op, row); });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(Gru, gru_forward_impl)
BUNA_DISPATCH(Backward<Gru>, gru_backward_impl)
BUNA_DISPATCH(GruCell, gru_cell_impl)

}  // namespace buna::cpu
#endif
