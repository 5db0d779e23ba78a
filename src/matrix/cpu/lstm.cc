// Sequences do not affect each other, so each thread takes some of them through every time step,
// and no thread waits for another. The weights are packed once for all steps.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/lstm.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/packed_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

struct LstmWeights {
  PackedMatrix recurrent, projection;
};

// Forward multiplies by the transposes of the weights, and backward by the weights.
LstmWeights pack_weights(Context& context, const Lstm& op, bool transposed) {
  const auto shape = [&](ConstView w) { return PackedMatrix::shaped_like(context, w, transposed); };
  const ConstView projection =
      op.projection.col_range(0, op.projection.empty() ? 0 : op.cells.cols);
  LstmWeights packed{shape(op.recurrent_weights), shape(projection)};
  packed.recurrent.data = context.packed.get(packed.recurrent.size() + packed.projection.size());
  packed.projection.data = packed.recurrent.data + packed.recurrent.size();
  pack(context, op.recurrent_weights, transposed, packed.recurrent);
  pack(context, projection, transposed, packed.projection);
  return packed;
}

// Views a row of 4C gates, or the peepholes or repair terms, as one row for each gate.
View by_gate(float* row, int cells) { return {row, 4, cells, cells}; }

template <typename Place>
HWY_INLINE Gates load_gates(Place at, ConstView rows) {
  return {at.load(rows.row(0)), at.load(rows.row(1)), at.load(rows.row(2)), at.load(rows.row(3))};
}

template <typename Place>
HWY_INLINE void store_gates(Place at, const Gates& gates, View rows) {
  at.store(gates.i, rows.row(0));
  at.store(gates.f, rows.row(1));
  at.store(gates.g, rows.row(2));
  at.store(gates.o, rows.row(3));
}

template <typename Place>
HWY_INLINE Peepholes load_peepholes(Place at, ConstView rows) {
  return {at.load(rows.row(0)), at.load(rows.row(1)), at.load(rows.row(2))};
}

// In one loop, the chain of exponentials would be too long for the processor to overlap its turns.
void forward_row(const LstmCell& op, int row) {
  const View gates = by_gate(op.gates.row(row), op.cells.cols);
  const ConstView peepholes = op.peepholes;
  const float* earlier_cell = op.earlier_cells.row(row);
  float *cell = op.cells.row(row), *hidden = op.hidden.row(row);
  const float carry_scale = op.carry_scale, cell_scale = op.cell_scale;
  for_vectors(gates.cols, [=](auto at) {
    Gates values = load_gates(at, gates);
    const Lanes carried = carry_scale * at.load(earlier_cell);
    at.store(lstm_update(values, load_peepholes(at, peepholes), carried, cell_scale), cell);
    store_gates(at, values, gates);
  });
  for_vectors(gates.cols, [=](auto at) {
    Lanes o = at.load(gates.row(3));
    at.store(lstm_output(o, at.load(peepholes.row(2)), at.load(cell)), hidden);
    at.store(o, gates.row(3));
  });
}

// `carried` comes in as the derivative of this step's cell from the later step, and goes out as
// the one for the earlier step, not yet truncated.
void backward_row(const Lstm& op, int step, int sequence, View gates, const float* earlier_cell,
                  const float* cell, const float* hidden_gradient, float* carried) {
  const ConstView peepholes = op.peepholes, repair = op.repair;
  const bool repairing = !repair.empty();
  for_vectors(gates.cols, [=](auto at) {
    Lanes o = at.load(gates.row(3));
    const Lanes share = lstm_output_backward(
        o, at.load(peepholes.row(2)), at.load(cell), at.load(hidden_gradient),
        repairing ? at.load(repair.row(3)) : 0.F, repairing ? at.load(repair.row(4)) : 0.F);
    at.store(o, gates.row(3));
    at.store(at.load(carried) + share, carried);
  });
  const float factor = op.joint
                           ? 1
                           : truncation_factor(op.cell_truncation,
                                               dot(carried, carried, gates.cols), step, sequence);
  const float carry_scale = op.carry_scale();
  for_vectors(gates.cols, [=](auto at) {
    Gates values = load_gates(at, gates);
    at.store(lstm_cell_backward(values, load_peepholes(at, peepholes),
                                carry_scale * at.load(earlier_cell), factor * at.load(carried),
                                repairing ? load_gates(at, repair) : Gates{}),
             carried);
    store_gates(at, values, gates);
  });
}

// Adds what the later step sends to the outputs' derivative, and truncates what it sends the cell.
void truncate_row(const Lstm& op, int step, int sequence, const float* recurrent_gradient,
                  float* carried, float* output_gradient) {
  const int cells = op.cells.cols, recurrent = op.recurrent_weights.cols;
  const float squared_norm = dot(recurrent_gradient, recurrent_gradient, recurrent) +
                             (op.joint ? dot(carried, carried, cells) : 0);
  const float factor = truncation_factor(op.joint ? op.cell_truncation : op.recurrent_truncation,
                                         squared_norm, step, sequence);
  combine_row(recurrent_gradient, factor, 1, output_gradient, recurrent);
  if (op.joint) combine_row(carried, factor, 0, carried, cells);
}

}  // namespace

void lstm_forward_impl(Context& context, const Lstm& op) {
  const int cells = op.cells.cols;
  const bool projected = !op.projection.empty();
  const LstmWeights weights = pack_weights(context, op, true);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), kLeftBlockSize);
  float* bias = context.general.get(op.projection.rows);
  for (int o = 0; o < op.projection.rows; ++o) bias[o] = op.projection(o, cells);

  for_shares(context, op.sequences, [&](Share share, int thread) {
    for (int t = 0; t < op.steps; ++t) {
      const View gates = share.at(op.gates, t);
      const View outputs = share.at(op.outputs, t + op.delay);
      const View hidden = projected ? share.at(op.hidden, t) : outputs;
      multiply_packed(share.at(op.outputs, t).col_range(0, weights.recurrent.depth), false,
                      weights.recurrent, op.recurrent_truncation.scale, 1, gates,
                      scratch.of(thread));
      const LstmCell step{
          gates,  op.peepholes,     share.at(op.cells, t), share.at(op.cells, t + op.delay),
          hidden, op.carry_scale(), op.cell_scale()};
      for (int n = 0; n < share.count; ++n) {
        forward_row(step, n);
        if (projected) std::copy_n(bias, outputs.cols, outputs.row(n));
      }
      if (projected) {
        multiply_packed(hidden, false, weights.projection, 1, 1, outputs, scratch.of(thread));
      }
    }
  });
}

void lstm_cell_impl(Context& context, const LstmCell& op) {
  context.for_rows(op.gates.rows, op.gates.cols, [&](int row) { forward_row(op, row); });
}

void lstm_backward_impl(Context& context, const Lstm& op) {
  const int cells = op.cells.cols;
  const bool projected = !op.projection.empty();
  const LstmWeights weights = pack_weights(context, op, false);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), kLeftBlockSize);
  // Steps that are `delay` apart form a chain, and share a slot for the cell's derivative.
  const View all_carried =
      context.general.matrix(std::min(op.delay, op.steps) * op.sequences, cells);
  const View all_products =
      context.block.matrix(op.sequences, std::max(cells, op.recurrent_weights.cols));

  for_shares(context, op.sequences, [&](Share share, int thread) {
    const View products = share.at(all_products, 0);
    for (int t = op.steps - 1; t >= 0; --t) {
      const View carried = share.at(all_carried, t % op.delay);
      const View output_gradient = share.at(op.output_gradient, t);
      if (t + op.delay < op.steps) {
        multiply_packed(share.at(op.gates, t + op.delay), false, weights.recurrent, 1, 0,
                        products.col_range(0, weights.recurrent.cols), scratch.of(thread));
        for (int n = 0; n < share.count; ++n) {
          truncate_row(op, t, share.first + n, products.row(n), carried.row(n),
                       output_gradient.row(n));
        }
      } else {
        for (int n = 0; n < share.count; ++n) std::fill_n(carried.row(n), cells, 0.F);
      }
      if (projected) {
        multiply_packed(output_gradient, false, weights.projection, 1, 0,
                        products.col_range(0, cells), scratch.of(thread));
      }
      for (int n = 0; n < share.count; ++n) {
        backward_row(op, t, share.first + n, by_gate(share.at(op.gates, t).row(n), cells),
                     share.at(op.cells, t).row(n), share.at(op.cells, t + op.delay).row(n),
                     (projected ? products : output_gradient).row(n), carried.row(n));
      }
    }
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(Lstm, lstm_forward_impl)
BUNA_DISPATCH(Backward<Lstm>, lstm_backward_impl)
BUNA_DISPATCH(LstmCell, lstm_cell_impl)

}  // namespace buna::cpu
#endif
