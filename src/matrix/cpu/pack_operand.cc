#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/pack_operand.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/packed_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// Writes the transpose of a 4 x 4 block.
HWY_INLINE void transpose_block(const float* from, int64_t stride, float* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < 16; ++i) to[i % 4 * kPanelCols + i / 4] = from[i / 4 * stride + i % 4];
#else
  const hn::Full128<float> four;
  const auto a = hn::LoadU(four, from), b = hn::LoadU(four, from + stride);
  const auto c = hn::LoadU(four, from + 2 * stride), d = hn::LoadU(four, from + 3 * stride);
  const auto ac_low = hn::InterleaveLower(four, a, c), ac_high = hn::InterleaveUpper(four, a, c);
  const auto bd_low = hn::InterleaveLower(four, b, d), bd_high = hn::InterleaveUpper(four, b, d);
  constexpr int64_t kRow = kPanelCols;
  hn::StoreU(hn::InterleaveLower(four, ac_low, bd_low), four, to);
  hn::StoreU(hn::InterleaveUpper(four, ac_low, bd_low), four, to + kRow);
  hn::StoreU(hn::InterleaveLower(four, ac_high, bd_high), four, to + 2 * kRow);
  hn::StoreU(hn::InterleaveUpper(four, ac_high, bd_high), four, to + 3 * kRow);
#endif
}

// `source` has at most kPanelCols rows.
void pack_transposed_panel(ConstView source, float* panel) {
  const int rows = source.rows / 4 * 4;
  const int depth = source.cols / 4 * 4;
  const View to{panel, source.cols, kPanelCols, kPanelCols};
  for (int k = 0; k < depth; k += 4) {
    for (int r = 0; r < rows; r += 4) transpose_block(&source(r, k), source.stride, &to(k, r));
  }
  for (int r = 0; r < kPanelCols; ++r) {
    for (int k = r < rows ? depth : 0; k < source.cols; ++k) {
      to(k, r) = r < source.rows ? source(r, k) : 0;
    }
  }
}

void pack_panels(ConstView source, bool transposed, const PackedMatrix& packed, int first,
                 int end) {
  if (transposed) {
    for (int p = first; p < end; ++p) {
      const int col = p * kPanelCols;
      pack_transposed_panel(source.row_range(col, std::min(kPanelCols, packed.cols - col)),
                            packed.panel(p));
    }
    return;
  }
  // A few rows at a time, so that both sides are read and written in runs.
  constexpr int kRun = 8;
  for (int start = 0; start < packed.depth; start += kRun) {
    for (int p = first; p < end; ++p) {
      const int cols = std::min(kPanelCols, packed.cols - p * kPanelCols);
      for (int k = start; k < std::min(start + kRun, packed.depth); ++k) {
        const float* from = &source(k, p * kPanelCols);
        float* to = packed.panel(p) + int64_t{k} * kPanelCols;
        hwy::Prefetch(from + kRun * source.stride);
        if (cols == kPanelCols) {
          hwy::CopyBytes<kPanelCols * sizeof(float)>(from, to);
        } else {
          std::fill(std::copy_n(from, cols, to), to + kPanelCols, 0.F);
        }
      }
    }
  }
}

// Rounds a few pairs of each row at a time, and then moves them as if they were floats.
void round_transposed_panel(ConstView source, float* panel, float* steps) {
  constexpr int kPairs = 64;
  float pairs[kPanelCols][kPairs];
  for (int r = 0; r < kPanelCols; ++r) {
    steps[r] = r < source.rows ? step_of_row(source.row(r), source.cols) : 0;
  }
  for (int k = 0; k < source.cols; k += 2 * kPairs) {
    const int depth = std::min(2 * kPairs, source.cols - k);
    for (int r = 0; r < source.rows; ++r) round_row(&source(r, k), depth, steps[r], pairs[r]);
    pack_transposed_panel({pairs[0], source.rows, pairs_in(depth), kPairs},
                          panel + int64_t{k} / 2 * kPanelCols);
  }
}

// `source` has at most kPanelCols columns.
void round_panel(ConstView source, float* panel, float* steps) {
  if (source.cols < kPanelCols) std::fill(panel, steps + kPanelCols, 0.F);
  float inverses[kPanelCols];
  measure_columns(source, steps, inverses);
  for (int k = 0; k < pairs_in(source.rows); ++k) {
    round_two_rows(source, k, inverses, panel + int64_t{k} * kPanelCols);
  }
}

void round_panels(ConstView source, bool transposed, const PackedMatrix& packed, int first,
                  int end) {
  for (int p = first; p < end; ++p) {
    const int col = p * kPanelCols, cols = std::min(kPanelCols, packed.cols - col);
    transposed
        ? round_transposed_panel(source.row_range(col, cols), packed.panel(p), packed.steps(p))
        : round_panel(source.col_range(col, cols), packed.panel(p), packed.steps(p));
  }
}

}  // namespace

void pack(Context& context, ConstView source, bool transposed, const PackedMatrix& packed) {
  const int panels = packed.panels();
  const int64_t worthwhile = divide_up(source.size(), 16384);
  const int64_t tasks = std::min<int64_t>({panels, worthwhile, context.pool.size()});
  context.pool.for_each(tasks, [&](int64_t task, int) {
    (packed.rounded ? round_panels : pack_panels)(source, transposed, packed, panels * task / tasks,
                                                  panels * (task + 1) / tasks);
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
