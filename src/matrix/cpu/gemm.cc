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

// The same in pairs. Fills whole vectors of `steps`, with one for each row of the product.
template <bool Transposed>
void round_left_block(ConstView a, float* block, float* steps) {
  if (!Transposed) {
    for (int r = 0; r < a.rows; ++r) {
      steps[r] = step_of_row(a.row(r), a.cols);
      round_row(a.row(r), a.cols, steps[r], block + left_index<false>(r, 0));
    }
    return;
  }
  float inverses[kBlockRows], pairs[kBlockRows];
  measure_columns(a, steps, inverses);
  for (int k = 0; k < pairs_in(a.rows); ++k) {
    round_two_rows(a, k, inverses, pairs);
    float* to = block + left_index<true>(0, k);
    for (int r = 0; r < a.cols; r += kTileRows) {
      hwy::CopyBytes<kTileRows * sizeof(float)>(pairs + r, to + int64_t{r} * kBlockDepth);
    }
  }
}

// The two kinds of arithmetic.
struct Floats {
  static constexpr bool kRounded = false;
  using Vector = Lanes;
  static HWY_INLINE Lanes from_bits(Lanes bits) { return bits; }
  static HWY_INLINE Lanes add(Lanes sums, Lanes a, Lanes b) { return mul_add(a, b, sums); }
  static HWY_INLINE Lanes value_of(Lanes sums) { return sums; }
};

template <typename Products>
struct Pairs : Products {
  static constexpr bool kRounded = true;
  using Vector = Ints;
  static HWY_INLINE Ints from_bits(Lanes bits) { return hn::BitCast(IntTag(), bits.v); }
  static HWY_INLINE Lanes value_of(Ints sums) { return hn::ConvertTo(Tag(), sums); }
};

// What a tile's sums are multiplied by. The steps are only for pairs.
struct TileScales {
  float alpha, beta;
  const float *row_steps, *col_steps;
};

template <int Rows, bool Transposed, typename Kind>
HWY_NOINLINE void multiply_tile(const float* a, const float* b, int depth, const TileScales& scales,
                                float* c, int64_t stride, int cols) {
  typename Kind::Vector sums[Rows][kTileVectors];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) sums[r][v] = Kind::from_bits({});
    for (int col = 0; col < kPanelCols; col += 16) hwy::Prefetch(c + r * stride + col);
    hwy::Prefetch(c + r * stride + kPanelCols - 1);
  }
#pragma GCC unroll 4
  for (int k = 0; k < depth; ++k, a += left_index<Transposed>(0, 1), b += kPanelCols) {
    typename Kind::Vector right[kTileVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) {
      right[v] = Kind::from_bits(WholeVector{v * kLanes}.load(b));
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const auto left = Kind::from_bits(a[left_index<Transposed>(r, 0)]);
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v) sums[r][v] = Kind::add(sums[r][v], left, right[v]);
    }
  }
  float edge[Rows][kPanelCols];
  const bool whole = cols == kPanelCols;
  const auto [alpha, beta, row_steps, col_steps] = scales;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    float* out = whole ? c + r * stride : edge[r];
    const Lanes factor = Kind::kRounded ? alpha * row_steps[r] : alpha;
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) {
      const WholeVector at{v * kLanes};
      Lanes product = factor * Kind::value_of(sums[r][v]);
      if (Kind::kRounded) product = product * at.load(col_steps);
      at.store(whole && beta != 0 ? mul_add(beta, at.load(out), product) : product, out);
    }
  }
  if (whole) return;
  for (int r = 0; r < Rows; ++r) combine_row(edge[r], 1, beta, c + r * stride, cols);
}

template <bool Transposed, typename Kind>
void multiply_blocks(ConstView a, const PackedMatrix& b, float alpha, float beta, View c,
                     float* block) {
  constexpr decltype(&multiply_tile<1, Transposed, Kind>) kTiles[kTileRows] = {
      multiply_tile<1, Transposed, Kind>, multiply_tile<2, Transposed, Kind>,
      multiply_tile<3, Transposed, Kind>, multiply_tile<4, Transposed, Kind>,
      multiply_tile<5, Transposed, Kind>, multiply_tile<6, Transposed, Kind>};
  constexpr int kInFloat = Kind::kRounded ? 2 : 1;
  const int block_rows = even_part(c.rows, kBlockRows, kTileRows);
  const int block_depth = even_part(b.depth, int64_t{kInFloat} * kBlockDepth, 4);
  float row_steps[kBlockRows];
  for (int row = 0; row < c.rows; row += block_rows) {
    const int rows = std::min(block_rows, c.rows - row);
    for (int k = 0; k < b.depth; k += block_depth) {
      const int depth = std::min(block_depth, b.depth - k);
      const ConstView left = Transposed ? a.row_range(k, depth).col_range(row, rows)
                                        : a.row_range(row, rows).col_range(k, depth);
      Kind::kRounded ? round_left_block<Transposed>(left, block, row_steps)
                     : copy_left_block<Transposed>(left, block);
      for (int col = 0; col < c.cols; col += kPanelCols) {
        const float* panel = b.panel(col / kPanelCols) + int64_t{k} / kInFloat * kPanelCols;
        for (int r = 0; r < rows; r += kTileRows) {
          kTiles[std::min(kTileRows, rows - r) - 1](
              block + int64_t{r} * kBlockDepth, panel, (depth + kInFloat - 1) / kInFloat,
              {alpha, k == 0 ? beta : 1, row_steps + r, b.steps(col / kPanelCols)},
              &c(row + r, col), c.stride, std::min(kPanelCols, c.cols - col));
        }
      }
    }
  }
}

template <typename Kind>
auto blocks_of(bool transposed) {
  return transposed ? multiply_blocks<true, Kind> : multiply_blocks<false, Kind>;
}

}  // namespace

void multiply_packed(ConstView a, bool transpose_a, const PackedMatrix& b, float alpha, float beta,
                     View c, float* scratch) {
  if (c.empty()) return;
  auto blocks = blocks_of<Floats>(transpose_a);
#if BUNA_HAS_SHORT_PRODUCTS
  static const bool fused = FusedByteProducts::available();
  if (b.rounded) {
    blocks = fused ? blocks_of<Pairs<FusedShortProducts>>(transpose_a)
                   : blocks_of<Pairs<ShortProducts>>(transpose_a);
  }
#endif
  blocks(a, b, alpha, beta, c, scratch);
}

// Every element is summed in one order, so the result does not depend on the number of threads.
void gemm_impl(Context& context, const Gemm& op) {
  const int depth = op.transpose_a ? op.a.rows : op.a.cols;
  const int threads = context.pool.size();
  const ThreadScratch scratch(context.per_thread, threads, kLeftBlockSize);
  const bool rounded = BUNA_HAS_SHORT_PRODUCTS && context.rounds && !op.precise;
  if (!rounded && gemm_by_blas(context, op)) return;
  const int64_t in_float = rounded ? 2 : 1;
  const int part_depth = even_part(depth, in_float * kPackedDepth, 4);
  const int part_cols = even_part(op.c.cols, in_float * kPackedSize / part_depth, kPanelCols);
  float* memory = context.packed.get(PackedMatrix{nullptr, part_depth, part_cols, rounded}.size());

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
      const PackedMatrix b{memory, std::min(part_depth, depth - k), c.cols, rounded};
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
  HWY_DYNAMIC_DISPATCH(gemm_impl)(context, op);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(instruction_set_impl)(); }

}  // namespace buna::cpu
#endif
