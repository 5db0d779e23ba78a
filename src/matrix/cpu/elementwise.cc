#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/elementwise.cc"
#include <hwy/foreach_target.h>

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

void combine_impl(Context& context, ConstView in, const int32_t* rows, float alpha, float beta,
                  View out) {
  context.for_rows(out.rows, out.cols, [&](int r) {
    combine_row(in.row(rows ? rows[r] : r), alpha, beta, out.row(r), out.cols);
  });
}

void multiply_impl(Context& context, ConstView a, ConstView b, float alpha, View out) {
  context.for_rows(out.rows, out.cols, [&](int r) {
    for_vectors(out.cols, [&](auto at) {
      at.store(alpha * at.load(a.row(r)) * at.load(b.row(r)), out.row(r));
    });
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

void apply_change_impl(Context& context, View change, float factor, const int32_t* rows,
                       View values) {
  context.for_rows(change.rows, change.cols, [&](int r) {
    if (factor == 0) {
      std::fill_n(change.row(r), change.cols, 0.F);
    } else {
      combine_row(change.row(r), factor, 1, values.row(rows ? rows[r] : r), change.cols);
    }
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

HWY_EXPORT(combine_impl);
HWY_EXPORT(multiply_impl);
HWY_EXPORT(sparse_product_impl);
HWY_EXPORT(apply_change_impl);

void combine(Context& context, ConstView in, const int32_t* rows, float alpha, float beta,
             View out) {
  HWY_DYNAMIC_DISPATCH(combine_impl)(context, in, rows, alpha, beta, out);
}

void multiply(Context& context, ConstView a, ConstView b, float alpha, View out) {
  HWY_DYNAMIC_DISPATCH(multiply_impl)(context, a, b, alpha, out);
}

void sparse_product(Context& context, const SparseProduct& op) {
  HWY_DYNAMIC_DISPATCH(sparse_product_impl)(context, op);
}

void apply_change(Context& context, View change, float factor, const int32_t* rows, View values) {
  HWY_DYNAMIC_DISPATCH(apply_change_impl)(context, change, factor, rows, values);
}

}  // namespace buna::cpu
#endif
