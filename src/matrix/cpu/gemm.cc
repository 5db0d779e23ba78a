#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/gemm.cc"
#include <hwy/foreach_target.h>

#include "base/error.h"
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/openblas.h"
#include "matrix/cpu/packed_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// The packed part of the right operand is shared by all threads, through the level 3 cache.
constexpr int kPackedDepth = 3 * kBlockDepth;
constexpr int64_t kPackedSize = int64_t{1} << 20;

// Cuts `size` into equal parts of at most `most`, and returns their size, a multiple of `unit`.
int even_part(int size, int64_t most, int unit) {
  return static_cast<int>(divide_up(divide_up(size, divide_up(size, most)), unit) * unit);
}

// The left block holds, for each tile, kTileRows rows of kBlockDepth, or the transpose of that.
template <bool Transposed>
constexpr int left_index(int row, int k) {
  return Transposed ? k * kTileRows + row : row * kBlockDepth + k;
}

template <bool Transposed>
void copy_left_block(ConstView a, float* block) {
  if (!Transposed) {
    for (int r = 0; r < a.rows; ++r) std::copy_n(a.row(r), a.cols, block + left_index<false>(r, 0));
    return;
  }
  const int whole = a.cols / kTileRows * kTileRows;
  for (int k = 0; k < a.rows; ++k) {
    const float* from = a.row(k);
    float* to = block + left_index<true>(0, k);
    for (int r = 0; r < a.cols; r += 16) hwy::Prefetch(from + 8 * a.stride + r);
    for (int r = 0; r < whole; r += kTileRows) {
      hwy::CopyBytes<kTileRows * sizeof(float)>(from + r, to + int64_t{r} * kBlockDepth);
    }
    for (int r = whole; r < a.cols; ++r) to[whole * kBlockDepth + r - whole] = from[r];
  }
}

template <int Rows, bool Transposed>
HWY_NOINLINE void multiply_tile(const float* a, const float* b, int depth, float alpha, float beta,
                                float* c, int64_t stride, int cols) {
  Lanes sums[Rows][kTileVectors];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    for (int col = 0; col < kPanelCols; col += 16) hwy::Prefetch(c + r * stride + col);
    hwy::Prefetch(c + r * stride + kPanelCols - 1);
  }
#pragma GCC unroll 4
  for (int k = 0; k < depth; ++k, a += left_index<Transposed>(0, 1), b += kPanelCols) {
    Lanes right[kTileVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) right[v] = WholeVector{v * kLanes}.load(b);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Lanes left = a[left_index<Transposed>(r, 0)];
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v) sums[r][v] = mul_add(left, right[v], sums[r][v]);
    }
  }
  float edge[Rows][kPanelCols];
  const bool whole = cols == kPanelCols;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    float* out = whole ? c + r * stride : edge[r];
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) {
      const WholeVector at{v * kLanes};
      const Lanes product = alpha * sums[r][v];
      at.store(whole && beta != 0 ? mul_add(beta, at.load(out), product) : product, out);
    }
  }
  if (whole) return;
  for (int r = 0; r < Rows; ++r) combine_row(edge[r], 1, beta, c + r * stride, cols);
}

template <bool Transposed>
void multiply_blocks(ConstView a, const PackedMatrix& b, float alpha, float beta, View c,
                     float* block) {
  constexpr decltype(&multiply_tile<1, Transposed>) kTiles[kTileRows] = {
      multiply_tile<1, Transposed>, multiply_tile<2, Transposed>, multiply_tile<3, Transposed>,
      multiply_tile<4, Transposed>, multiply_tile<5, Transposed>, multiply_tile<6, Transposed>};
  const int block_rows = even_part(c.rows, kBlockRows, kTileRows);
  const int block_depth = even_part(b.depth, kBlockDepth, 4);
  for (int row = 0; row < c.rows; row += block_rows) {
    const int rows = std::min(block_rows, c.rows - row);
    for (int k = 0; k < b.depth; k += block_depth) {
      const int depth = std::min(block_depth, b.depth - k);
      copy_left_block<Transposed>(Transposed ? a.row_range(k, depth).col_range(row, rows)
                                             : a.row_range(row, rows).col_range(k, depth),
                                  block);
      for (int col = 0; col < c.cols; col += kPanelCols) {
        const float* panel = b.panel(col / kPanelCols) + int64_t{k} * kPanelCols;
        for (int r = 0; r < rows; r += kTileRows) {
          kTiles[std::min(kTileRows, rows - r) - 1](block + int64_t{r} * kBlockDepth, panel, depth,
                                                    alpha, k == 0 ? beta : 1, &c(row + r, col),
                                                    c.stride, std::min(kPanelCols, c.cols - col));
        }
      }
    }
  }
}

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

}  // namespace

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

void pack(Context& context, ConstView source, bool transposed, const PackedMatrix& packed) {
  const int panels = packed.panels();
  const int64_t worthwhile = divide_up(source.size(), 16384);
  const int64_t tasks = std::min<int64_t>({panels, worthwhile, context.pool.size()});
  context.pool.for_each(tasks, [&](int64_t task, int) {
    pack_panels(source, transposed, packed, panels * task / tasks, panels * (task + 1) / tasks);
  });
}

void multiply_packed(ConstView a, bool transpose_a, const PackedMatrix& b, float alpha, float beta,
                     View c, float* scratch) {
  if (c.empty()) return;
  (transpose_a ? multiply_blocks<true> : multiply_blocks<false>)(a, b, alpha, beta, c, scratch);
}

// Every element is summed in one order, so the result does not depend on the number of threads.
void gemm_impl(Context& context, const Gemm& op) {
  const int depth = op.transpose_a ? op.a.rows : op.a.cols;
  const int threads = context.pool.size();
  const ThreadScratch scratch(context.per_thread, threads, kLeftBlockSize);
  const int part_depth = even_part(depth, kPackedDepth, 4);
  const int part_cols = even_part(op.c.cols, kPackedSize / part_depth, kPanelCols);
  float* memory = context.packed.get(PackedMatrix::size(part_depth, part_cols));

  for (int col = 0; col < op.c.cols; col += part_cols) {
    const View c = op.c.col_range(col, std::min(part_cols, op.c.cols - col));
    // A whole number of tasks for each thread, unless the product is too small to share.
    const int sharers = c.size() * part_depth < 1 << 18 ? 1 : threads;
    const int64_t row_parts = divide_up(c.rows, kBlockRows);
    const bool by_rows = 2 * row_parts > sharers;
    const int64_t row_tasks = by_rows ? divide_up(row_parts, sharers) * sharers : row_parts;
    const int task_rows = even_part(c.rows, divide_up(c.rows, row_tasks), kTileRows);
    const int task_cols = even_part(c.cols, divide_up(c.cols, by_rows ? 1 : sharers), kPanelCols);
    const int64_t col_tasks = divide_up(c.cols, task_cols);

    for (int k = 0; k < depth; k += part_depth) {
      const PackedMatrix b{memory, std::min(part_depth, depth - k), c.cols};
      pack(context,
           op.transpose_b ? op.b.row_range(col, b.cols).col_range(k, b.depth)
                          : op.b.row_range(k, b.depth).col_range(col, b.cols),
           op.transpose_b, b);
      context.pool.for_each(divide_up(c.rows, task_rows) * col_tasks, [&](int64_t task,
                                                                          int thread) {
        const int row = static_cast<int>(task / col_tasks) * task_rows;
        const int first = static_cast<int>(task % col_tasks) * task_cols;
        const int rows = std::min(task_rows, c.rows - row);
        const int cols = std::min(task_cols, c.cols - first);
        multiply_packed(op.transpose_a ? op.a.row_range(k, b.depth).col_range(row, rows)
                                       : op.a.row_range(row, rows).col_range(k, b.depth),
                        op.transpose_a, b.col_range(first, cols), op.alpha, k == 0 ? op.beta : 1,
                        c.row_range(row, rows).col_range(first, cols), scratch.of(thread));
      });
    }
  }
}

const char* instruction_set_impl() { return hwy::TargetName(HWY_TARGET); }

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

HWY_EXPORT(gemm_impl);
HWY_EXPORT(instruction_set_impl);

void run(Context& context, const Gemm& op) {
  if (op.count > 1) {
    for (int i = 0; i < op.count; ++i) run(context, op.part(i));
    return;
  }
  const int depth = op.transpose_a ? op.a.rows : op.a.cols;
  BUNA_ASSERT(op.c.rows == (op.transpose_a ? op.a.cols : op.a.rows));
  BUNA_ASSERT(op.c.cols == (op.transpose_b ? op.b.rows : op.b.cols));
  BUNA_ASSERT(depth == (op.transpose_b ? op.b.cols : op.b.rows));
  if (op.c.empty()) return;
  if (depth == 0 && op.beta == 0) return run(context, Fill{op.c, 0});
  if (depth == 0) return run(context, Combine{op.c, nullptr, op.beta, 0, op.c});
  if (!gemm_by_blas(context, op)) HWY_DYNAMIC_DISPATCH(gemm_impl)(context, op);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(instruction_set_impl)(); }

}  // namespace buna::cpu
#endif
