#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/elementwise.cc"
#include <hwy/foreach_target.h>

#include "base/error.h"
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// Sums `Vectors` vectors of one output row in registers, over all of the row's entries.
template <int Vectors, typename Place>
HWY_INLINE void sparse_columns(const SparseProduct& op, int row, int col, Place at, float* out) {
  Lanes sums[Vectors];
  for (int e = op.sparse.offsets[row]; e < op.sparse.offsets[row + 1]; ++e) {
    const Lanes value = op.sparse.values[e];
    const float* dense = &op.dense(op.sparse.columns[e], col);
#pragma GCC unroll 8
    for (int64_t v = 0; v < Vectors; ++v) {
      sums[v] = mul_add(value, at.load(dense + v * kLanes), sums[v]);
    }
  }
#pragma GCC unroll 8
  for (int64_t v = 0; v < Vectors; ++v) {
    float* to = out + col + v * kLanes;
    at.store(op.beta == 0 ? sums[v] : mul_add(op.beta, at.load(to), sums[v]), to);
  }
}

}  // namespace

void combine_impl(Context& context, const Combine& op) {
  const View out = op.out;
  BUNA_ASSERT(out.empty() || (op.in.cols == out.cols && (op.rows || op.in.rows == out.rows)));
  context.for_rows(out.rows, out.cols, [&](int r) {
    combine_row(op.in.row(op.rows ? op.rows[r] : r), op.alpha, op.beta, out.row(r), out.cols);
  });
}

void multiply_impl(Context& context, const Multiply& op) {
  context.for_rows(op.out.rows, op.out.cols, [&](int r) {
    const float *a = op.a.row(r), *b = op.b.row(r), alpha = op.alpha;
    float* out = op.out.row(r);
    for_vectors(op.out.cols, [=](auto at) { at.store(alpha * at.load(a) * at.load(b), out); });
  });
}

void sparse_product_impl(Context& context, const SparseProduct& op) {
  constexpr int kWide = 8;
  const int cols = op.out.cols;
  context.for_rows(op.out.rows, int64_t{4} * cols, [&](int r) {
    const int row = op.selected ? op.selected[r] : r;
    if (op.beta == 1 && op.sparse.offsets[row] == op.sparse.offsets[row + 1]) return;
    float* out = op.out.row(r);
    int col = 0;
    for (; col + kWide * kLanes <= cols; col += kWide * kLanes) {
      sparse_columns<kWide>(op, row, col, WholeVector{0}, out);
    }
    for_vectors(cols - col, [&](auto at) { sparse_columns<1>(op, row, col, at, out); });
  });
}

void apply_change_impl(Context& context, const ApplyChange& op) {
  const View change = op.change;
  const float factor = *op.factor;
  context.for_rows(change.rows, change.cols, [&](int r) {
    if (factor == 0) {
      std::fill_n(change.row(r), change.cols, 0.F);
    } else {
      combine_row(change.row(r), factor, 1, op.values.row(op.rows ? op.rows[r] : r), change.cols);
    }
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(Combine, combine_impl)
BUNA_DISPATCH(Multiply, multiply_impl)
BUNA_DISPATCH(SparseProduct, sparse_product_impl)
BUNA_DISPATCH(ApplyChange, apply_change_impl)

void run(Context& context, const Fill& op) {
  const View out = op.out;
  context.for_rows(out.rows, out.cols, [&](int r) { std::fill_n(out.row(r), out.cols, op.value); });
}

void run(Context& context, const Scale& op) {
  if (*op.factor != 1) run(context, Combine{op.out, nullptr, *op.factor, 0, op.out});
}

void run(Context& context, const Broadcast& op) {
  const View out = op.out;
  float* row = context.general.get(out.cols);
  for (int c = 0; c < out.cols; ++c) row[c] = op.column(c, 0);
  context.for_rows(out.rows, out.cols, [&](int r) { std::copy_n(row, out.cols, out.row(r)); });
}

}  // namespace buna::cpu
#endif
