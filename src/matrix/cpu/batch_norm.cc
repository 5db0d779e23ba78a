// The passes over the minibatch work on columns, which suits vectors whatever the number of units.
// Between them the columns' sums are gathered into units, and the units' functions dealt out again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/batch_norm.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"
#include "matrix/image_math.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// Numbers for each column. In the sums, x is taken from the column's first value, so that single
// precision is enough even where the mean is far larger than the deviation.
struct Columns {
  // The arrays are staggered, as images' sizes would put them all into the same sets of the cache.
  Columns(Context& context, int count) {
    const View memory = context.general.matrix(5, count + 80);
    plain = memory.row(0);
    times_input = memory.row(1);
    gradient = memory.row(2);
    input = memory.row(3);
    constant = memory.row(4);
  }

  float *plain, *times_input;
  float *gradient, *input, *constant;
};

// Calls body(row, first column, columns) so that each column meets its rows in order, on one
// thread, while its numbers stay in the level 1 cache.
template <typename Body>
void for_strips(Context& context, ConstView matrix, const Body& body) {
  const int64_t per_thread = divide_up(divide_up(matrix.cols, context.pool.size()), 16) * 16;
  const int width = std::clamp<int64_t>(per_thread, 64, 1024);
  context.pool.for_each(divide_up(matrix.cols, width), [&](int64_t strip, int) {
    const int first = static_cast<int>(strip) * width;
    for (int r = 0; r < matrix.rows; ++r) body(r, first, std::min(width, matrix.cols - first));
  });
}

// Sets each column's function to Function(op, unit, the sum of sums_of(column) over the unit).
template <auto Function, typename SumsOf>
void set_functions(Context& context, const BatchNorm& op, const Columns& columns,
                   const SumsOf& sums_of) {
  const int units = op.units(), cols = op.input.cols;
  context.for_rows(units, cols / units, [&](int unit) {
    UnitSums total;
    for (int c = unit; op.training && c < cols; c += units) {
      const UnitSums sums = sums_of(c);
      total.plain += sums.plain;
      total.times_input += sums.times_input;
    }
    const UnitFunction result = Function(op, unit, total);
    for (int c = unit; c < cols; c += units) {
      columns.gradient[c] = result.gradient;
      columns.input[c] = result.input;
      columns.constant[c] = result.constant;
    }
  });
}

// Adds term(place) to the plain sums of a strip, and its product with x to the others.
template <typename Term>
HWY_INLINE void add_to_sums(const BatchNorm& op, const Columns& columns, int r, int first,
                            int count, const Term& term) {
  const float *x = &op.input(r, first), *origin = &op.input(0, first);
  float *plain = columns.plain + first, *times_input = columns.times_input + first;
  if (r == 0) {
    std::fill_n(plain, count, 0.F);
    std::fill_n(times_input, count, 0.F);
  }
  for_vectors(count, [=](auto at) {
    const Lanes moved = at.load(x) - at.load(origin);
    const Lanes value = term(at, moved);
    at.store(at.load(plain) + value, plain);
    at.store(mul_add(value, moved, at.load(times_input)), times_input);
  });
}

}  // namespace

void batch_norm_forward_impl(Context& context, const BatchNorm& op) {
  const Columns columns(context, op.input.cols);
  if (op.training) {
    for_strips(context, op.input, [&](int r, int first, int count) {
      add_to_sums(op, columns, r, first, count, [](auto, Lanes moved) { return moved; });
    });
  }
  const auto sums_of = [&](int c) {
    const double origin = op.input(0, c), moved = columns.plain[c];
    const double sum = moved + op.input.rows * origin;
    return UnitSums{sum, columns.times_input[c] + origin * (moved + sum)};
  };
  set_functions<batch_norm_function>(context, op, columns, sums_of);

  const bool relu = op.relu;
  for_strips(context, op.input, [&](int r, int first, int count) {
    const float *slope = columns.input + first, *constant = columns.constant + first;
    const float* x = &op.input(r, first);
    const float* residual = op.residual.empty() ? nullptr : &op.residual(r, first);
    float* y = &op.output(r, first);
    for_vectors(count, [=](auto at) {
      Lanes value = mul_add(at.load(slope), at.load(x), at.load(constant));
      if (residual) value = value + at.load(residual);
      at.store(relu ? activate(Nonlinearity::kRelu, value) : value, y);
    });
  });
}

void batch_norm_backward_impl(Context& context, const BatchNorm& op) {
  const Columns columns(context, op.input.cols);
  const bool relu = op.relu;
  for_strips(context, op.input, [&](int r, int first, int count) {
    const float* y = &op.output(r, first);
    float* g = &op.output_gradient(r, first);
    add_to_sums(op, columns, r, first, count, [=](auto at, Lanes) {
      if (!relu) return at.load(g);
      const Lanes passed = if_positive(at.load(y), at.load(g), 0.F);
      at.store(passed, g);
      return passed;
    });
  });
  const auto sums_of = [&](int c) {
    const double sum = columns.plain[c];
    return UnitSums{sum, columns.times_input[c] + op.input(0, c) * sum};
  };
  set_functions<batch_norm_gradient_function>(context, op, columns, sums_of);

  for_strips(context, op.input, [&](int r, int first, int count) {
    const float *of_g = columns.gradient + first, *of_x = columns.input + first;
    const float* constant = columns.constant + first;
    const float *g = &op.output_gradient(r, first), *x = &op.input(r, first);
    float* to = &op.input_gradient(r, first);
    for_vectors(count, [=](auto at) {
      const Lanes rest = mul_add(at.load(of_x), at.load(x), at.load(constant));
      at.store(mul_add(at.load(of_g), at.load(g), rest), to);
    });
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(BatchNorm, batch_norm_forward_impl)
BUNA_DISPATCH(Backward<BatchNorm>, batch_norm_backward_impl)

}  // namespace buna::cpu
#endif
