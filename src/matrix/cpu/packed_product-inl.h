// Matrix products whose right operand is laid out once, in the order in which the inner loop reads
// it, and then used many times: by every step of a recurrence, or every block of rows. BLAS has no
// way to keep that layout from one call to the next.
#if defined(BUNA_PACKED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BUNA_PACKED_PRODUCT_INL_H
#undef BUNA_PACKED_PRODUCT_INL_H
#else
#define BUNA_PACKED_PRODUCT_INL_H
#endif

#include <hwy/cache_control.h>

#include "matrix/cpu/context.h"
#include "matrix/cpu/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {

// A tile of the result stays in registers: kTileRows rows of kTileVectors vectors.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes >= 16 ? 4 : 2;  // AVX-512 has twice the registers
constexpr int kPanelCols = kTileVectors * kLanes;
// The left operand is copied in blocks that stay in the level 2 cache.
constexpr int kBlockRows = 24 * kTileRows;
constexpr int kBlockDepth = 336;  // in floats or in pairs
// The floats of scratch that a thread needs for multiply_packed().
constexpr int kLeftBlockSize = kBlockRows * kBlockDepth + kLanes;

// A depth x cols matrix as panels of kPanelCols columns, each row-major and padded with zeros. A
// rounded panel has a row for each pair of rows, and then one of its columns' steps.
struct PackedMatrix {
  float* data = nullptr;
  int depth = 0;
  int cols = 0;
  bool rounded = false;

  // For `source` or its transpose, with no memory yet.
  static PackedMatrix shaped_like(const Context& context, ConstView source, bool transposed) {
    return {nullptr, transposed ? source.cols : source.rows, transposed ? source.rows : source.cols,
            BUNA_HAS_SHORT_PRODUCTS && context.rounds};
  }
  int64_t panel_size() const {
    return int64_t{kPanelCols} * (rounded ? pairs_in(depth) + 1 : depth);
  }
  int panels() const { return static_cast<int>(divide_up(cols, kPanelCols)); }
  int64_t size() const { return panels() * panel_size(); }
  float* panel(int index) const { return data + index * panel_size(); }
  float* steps(int index) const { return panel(index + 1) - kPanelCols; }
  // `first` is a multiple of kPanelCols.
  PackedMatrix col_range(int first, int count) const {
    return {panel(first / kPanelCols), depth, count, rounded};
  }
};

// Fills `packed` from `source`, or from its transpose, on the context's threads.
void pack(Context& context, ConstView source, bool transposed, const PackedMatrix& packed);

// c = alpha * op(a) * b + beta * c on the calling thread. With beta 0, c is not read.
void multiply_packed(ConstView a, bool transpose_a, const PackedMatrix& b, float alpha, float beta,
                     View c, float* scratch);

// The sequences that one task of a recurrence runs.
struct Share {
  int first, count, sequences;

  View at(View batch, int step) const { return batch.row_range(step * sequences + first, count); }
};

template <typename Body>
void for_shares(Context& context, int sequences, const Body& body) {
  const int64_t threads = context.pool.size();
  const int64_t tasks =
      std::min<int64_t>(sequences, divide_up(divide_up(sequences, kBlockRows), threads) * threads);
  context.pool.for_each(tasks, [&](int64_t task, int thread) {
    const auto first = static_cast<int>(sequences * task / tasks);
    const auto end = static_cast<int>(sequences * (task + 1) / tasks);
    body(Share{first, end - first, sequences}, thread);
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
