#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/reductions.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// Short runs are summed in single precision, and the runs in double.
constexpr int kRowRun = 16;
constexpr int kElementRun = 1024;

template <Summand Kind>
void sum_columns(Context& context, const ColumnSums& op) {
  const int cols = op.a.cols;
  const int64_t part_rows = std::max(Context::rows_per_range(cols), divide_up(op.a.rows, 32));
  const int64_t parts = divide_up(op.a.rows, part_rows);
  auto* totals = context.general.get<double>(parts * cols);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), cols);
  context.pool.for_each(parts, [&](int64_t part, int thread) {
    double* total = totals + part * cols;
    float* run = scratch.of(thread);
    std::fill_n(total, cols, 0.0);
    const int64_t end = std::min<int64_t>(op.a.rows, (part + 1) * part_rows);
    for (int64_t start = part * part_rows; start < end; start += kRowRun) {
      std::fill_n(run, cols, 0.F);
      for (int64_t r = start; r < std::min(start + kRowRun, end); ++r) {
        const float* a = op.a.row(r);
        const float* b = Kind == Summand::kProduct ? op.b.row(r) : a;
        const float scale = op.row_scales ? 1 / op.row_scales[r] : 1;
        for_vectors(cols, [=](auto at) {
          at.store(at.load(run) + summand_of(Kind, scale * at.load(a), at.load(b)), run);
        });
      }
      for (int c = 0; c < cols; ++c) total[c] += run[c];
    }
  });
  const int64_t step = op.sums.rows == 1 ? 1 : op.sums.stride;
  for (int c = 0; c < cols; ++c) {
    double total = 0;
    for (int64_t part = 0; part < parts; ++part) total += totals[part * cols + c];
    op.sums.data[c * step] = static_cast<float>(op.alpha * total);
  }
}

}  // namespace

void sum_squares_impl(Context& context, const SumSquares& op) {
  const ConstView in = op.in;
  const int64_t range_rows = Context::rows_per_range(in.cols);
  const int64_t ranges = divide_up(in.rows, range_rows);
  auto* totals = context.general.get<double>(ranges);
  context.for_row_ranges(in.rows, in.cols, [&](int first, int end, int) {
    double total = 0;
    for (int r = first; r < end; ++r) {
      for (int c = 0; c < in.cols; c += kElementRun) {
        total += dot(&in(r, c), &in(r, c), std::min(kElementRun, in.cols - c));
      }
    }
    totals[first / range_rows] = total;
  });
  double total = 0;
  for (int64_t range = 0; range < ranges; ++range) total += totals[range];
  *op.total = (op.beta == 0 ? 0 : op.beta * *op.total) + op.alpha * total + op.constant;
}

void column_sums_impl(Context& context, const ColumnSums& op) {
  switch (op.summand) {
    case Summand::kValue:
      return sum_columns<Summand::kValue>(context, op);
    case Summand::kProduct:
      return sum_columns<Summand::kProduct>(context, op);
    case Summand::kReluSlope:
      return sum_columns<Summand::kReluSlope>(context, op);
    case Summand::kSigmoidSlope:
      return sum_columns<Summand::kSigmoidSlope>(context, op);
    case Summand::kTanhSlope:
      return sum_columns<Summand::kTanhSlope>(context, op);
    case Summand::kTanhSlopeAtInput:
      return sum_columns<Summand::kTanhSlopeAtInput>(context, op);
  }
}

void target_scores_impl(Context& context, const TargetScores& op) {
  context.for_rows(op.outputs.rows, op.outputs.cols, [&](int r) {
    op.scores[r] = dot(op.outputs.row(r), op.words.row(op.targets[r]), op.outputs.cols);
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(SumSquares, sum_squares_impl)
BUNA_DISPATCH(ColumnSums, column_sums_impl)
BUNA_DISPATCH(TargetScores, target_scores_impl)

}  // namespace buna::cpu
#endif
