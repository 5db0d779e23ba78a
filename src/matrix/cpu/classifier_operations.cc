#include <hwy/cache_control.h>

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/classifier_operations.cc"
#include <hwy/foreach_target.h>

#include "matrix/classifier_math.h"
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// A crowded product takes as many columns at a time as the registers hold. It keeps those of one of
// the sparse matrix's rows there, and goes through the other side in blocks that stay in the level
// 1 cache.
constexpr int kMostVectors = 9;
constexpr int kBlockRows = 1280 / kLanes;

// For each entry (r, c, v), adds v * in(c) to sums(r).
template <int Vectors>
void add_entries(SparseView sparse, ConstView in, float* sums, int32_t* cursors) {
  constexpr int64_t kWidth = int64_t{Vectors} * kLanes;
  std::copy_n(sparse.offsets, sparse.rows, cursors);
  for (int limit = kBlockRows; limit - kBlockRows < in.rows; limit += kBlockRows) {
    for (int r = 0; r < sparse.rows; ++r) {
      // The processor cannot foresee the jump to another row's entries.
      const int soon = cursors[std::min(r + 2, sparse.rows - 1)];
      for (int line = 0; line < 3; ++line) {
        hwy::Prefetch(sparse.columns + (soon + 16 * line));
        hwy::Prefetch(sparse.values + (soon + 16 * line));
      }
      const int end = sparse.offsets[r + 1];
      int e = cursors[r];
      if (e == end || sparse.columns[e] >= limit) continue;
      float* row = sums + r * kWidth;
      Lanes held[Vectors];
#pragma GCC unroll 9
      for (int v = 0; v < Vectors; ++v) held[v] = WholeVector{v * kLanes}.load(row);
      for (; e < end && sparse.columns[e] < limit; ++e) {
        const Lanes value = sparse.values[e];
        const float* other = in.data + sparse.columns[e] * kWidth;
#pragma GCC unroll 9
        for (int v = 0; v < Vectors; ++v) {
          held[v] = mul_add(value, WholeVector{v * kLanes}.load(other), held[v]);
        }
      }
      cursors[r] = e;
#pragma GCC unroll 9
      for (int v = 0; v < Vectors; ++v) WholeVector{v * kLanes}.store(held[v], row);
    }
  }
}

template <int Vectors = kMostVectors>
constexpr auto entry_adder(int vectors) -> decltype(&add_entries<1>) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return entry_adder<Vectors - 1>(vectors);
  }
  return add_entries<Vectors>;
}

// A counting sort into scratch memory, of which each thread takes a run of rows. It costs less than
// a product that scatters its terms, with a store for each.
SparseView transpose(Context& context, SparseView from, int cols) {
  const int64_t parts = context.pool.size(), entries = from.offsets[from.rows];
  auto* offsets = context.general.get<int32_t>((parts + 1) * cols + 1 + entries);
  int32_t* places = offsets + cols + 1;  // for each part and column, a count and then a place
  int32_t* columns = places + parts * cols;
  float* values = context.block.get(entries);
  const auto first_row = [&](int64_t part) { return static_cast<int>(from.rows * part / parts); };

  context.pool.for_each(parts, [&](int64_t part, int) {
    int32_t* counts = places + part * cols;
    std::fill_n(counts, cols, 0);
    std::for_each(from.columns + from.offsets[first_row(part)],
                  from.columns + from.offsets[first_row(part + 1)],
                  [counts](int32_t column) { ++counts[column]; });
  });
  offsets[0] = 0;
  for (int c = 0, place = 0; c < cols; ++c) {
    for (int64_t part = 0; part < parts; ++part) {
      const int32_t count = std::exchange(places[part * cols + c], place);
      place += count;
    }
    offsets[c + 1] = place;
  }
  context.pool.for_each(parts, [=](int64_t part, int) {
    int32_t* next = places + part * cols;
    for (int r = first_row(part), last = first_row(part + 1); r < last; ++r) {
      for (int e = from.offsets[r], end = from.offsets[r + 1]; e < end; ++e) {
        const int32_t place = next[from.columns[e]]++;
        columns[place] = r;
        values[place] = from.values[e];
      }
    }
  });
  return {offsets, columns, values, cols};
}

// Pools `Vectors` vectors of columns in registers. A lane keeps its winner as an integer's bits.
template <int Vectors, typename Place>
HWY_INLINE void pool_columns(const MaxPool& op, int sequence, int col, Place at) {
  const auto bits_of = [](int32_t row) {
    return Lanes(hn::BitCast(Tag(), hn::Set(hn::RebindToSigned<Tag>(), row)));
  };
  const int begin = op.starts[sequence], end = op.starts[sequence + 1];
  Lanes best[Vectors], winner[Vectors];
  for (int v = 0; v < Vectors; ++v) {
    best[v] = begin < end ? -INFINITY : 0.F;
    winner[v] = bits_of(begin < end ? begin : MaxPool::kNoWinner);
  }
  const bool windowed = op.windows.rows > 0;
  for (int r = begin; r < end; ++r) {
    Lanes x[Vectors];
    const int last = windowed ? op.windows.offsets[r + 1] : r + 1;
    for (int e = windowed ? op.windows.offsets[r] : r; e < last; ++e) {
      const Lanes weight = windowed ? op.windows.values[e] : 1.F;
      const float* in = &op.in(windowed ? op.windows.columns[e] : e, col);
#pragma GCC unroll 4
      for (int64_t v = 0; v < Vectors; ++v) x[v] = mul_add(weight, at.load(in + v * kLanes), x[v]);
    }
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      winner[v] = hn::IfThenElse(hn::Gt(x[v].v, best[v].v), bits_of(r).v, winner[v].v);
      best[v] = max_of(x[v], best[v]);
    }
  }
  auto* winners = reinterpret_cast<float*>(op.winners + int64_t{sequence} * op.pooled.cols + col);
  for (int64_t v = 0; v < Vectors; ++v) {
    at.store(best[v], &op.pooled(sequence, col) + v * kLanes);
    at.store(winner[v], winners + v * kLanes);
  }
}

// Calls add(filter, row, factor) for each term of the gradients that comes from the pooled columns
// [first, end).
template <typename Add>
HWY_INLINE void for_winning_terms(const PooledConvolutionGradient& op, int first, int end,
                                  const Add& add) {
  const int cols = op.gradient.cols, width = op.filters.rows / cols;
  for (int s = 0; s < op.gradient.rows; ++s) {
    for (int c = first; c < end; ++c) {
      const int32_t winner = op.winners[int64_t{s} * cols + c];
      if (winner == MaxPool::kNoWinner) continue;
      for (int e = op.windows.offsets[winner]; e < op.windows.offsets[winner + 1]; ++e) {
        const int32_t place = op.windows.columns[e];
        add(place % width * cols + c, place / width, op.windows.values[e] * op.gradient(s, c));
      }
    }
  }
}

void scale(Context& context, View values, float beta) {
  beta == 0 ? run(context, Fill{values, 0}) : run(context, Scale{values, &beta});
}

}  // namespace

void max_pool_gradient_impl(Context& context, const MaxPoolGradient& op) {
  scale(context, op.in_gradient, op.beta);
  context.for_rows(op.gradient.rows, op.gradient.cols, [&](int s) {
    for (int c = 0; c < op.gradient.cols; ++c) {
      const int32_t winner = op.winners[int64_t{s} * op.gradient.cols + c];
      if (winner != MaxPool::kNoWinner) op.in_gradient(winner, c) += op.gradient(s, c);
    }
  });
}

void crowded_product_impl(Context& context, const CrowdedProduct& crowded) {
  const SparseProduct& op = crowded.product;
  const int threads = context.pool.size();
  const int64_t vectors = divide_up(op.out.cols, kLanes);
  const int64_t panels =
      std::min(divide_up(vectors, int64_t{kMostVectors} * threads) * threads, vectors);
  if (panels == 0) return;
  const SparseView sparse =
      crowded.transposed ? transpose(context, op.sparse, op.out.rows) : op.sparse;
  const int64_t floats =
      (int64_t{op.dense.rows} + op.out.rows) * divide_up(vectors, panels) * kLanes;
  const ThreadScratch scratch(context.per_thread, threads, floats + sparse.rows);

  context.pool.for_each(panels, [&](int64_t panel, int thread) {
    const int col = vectors * panel / panels * kLanes;
    const int width = vectors * (panel + 1) / panels * kLanes - col;
    const int cols = std::min(width, op.out.cols - col);
    const View in{scratch.of(thread), op.dense.rows, width, width};
    const View sums{in.row(in.rows), op.out.rows, width, width};
    for (int r = 0; r < in.rows; ++r) {
      WholeVector{width - kLanes}.store(0.F, in.row(r));
      combine_row(&op.dense(r, col), 1, 0, in.row(r), cols);
    }
    std::fill_n(sums.data, sums.size(), 0.F);
    auto* cursors = reinterpret_cast<int32_t*>(in.data + floats);
    entry_adder(width / kLanes)(sparse, in, sums.data, cursors);
    for (int r = 0; r < sums.rows; ++r) combine_row(sums.row(r), 1, op.beta, &op.out(r, col), cols);
  });
}

void max_pool_impl(Context& context, const MaxPool& op) {
  constexpr int kWide = 4;
  const int cols = op.pooled.cols;
  context.pool.for_each(op.pooled.rows, [&](int64_t task, int) {
    const auto sequence = static_cast<int>(task);
    int col = 0;
    for (; col + kWide * kLanes <= cols; col += kWide * kLanes) {
      pool_columns<kWide>(op, sequence, col, WholeVector{0});
    }
    for_vectors(cols - col, [&](auto at) { pool_columns<1>(op, sequence, col, at); });
  });
}

// Adds to both gradients. Threads share the filters by filter and the rows by row, so that every
// sum has one order.
void pooled_convolution_gradient_impl(Context& context, const PooledConvolutionGradient& op) {
  scale(context, op.filters_gradient, 0);
  scale(context, op.rows_gradient, op.beta);
  const int cols = op.gradient.cols, dim = op.rows.cols, threads = context.pool.size();
  context.pool.for_each(threads, [&](int64_t task, int) {
    for_winning_terms(op, cols * task / threads, cols * (task + 1) / threads,
                      [&](int filter, int row, float factor) {
                        combine_row(op.rows.row(row), factor, 1, op.filters_gradient.row(filter),
                                    dim);
                      });
    if (op.rows_gradient.empty()) return;
    for_winning_terms(op, 0, cols, [&](int filter, int row, float factor) {
      if (row % threads != task) return;
      combine_row(op.filters.row(filter), factor, 1, op.rows_gradient.row(row), dim);
    });
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(CrowdedProduct, crowded_product_impl)
BUNA_DISPATCH(MaxPool, max_pool_impl)
BUNA_DISPATCH(MaxPoolGradient, max_pool_gradient_impl)
BUNA_DISPATCH(PooledConvolutionGradient, pooled_convolution_gradient_impl)

void run(Context& context, const Squash& op) {
  const View values = op.values;
  context.for_rows(values.rows, int64_t{8} * values.cols, [&](int r) {
    for (int c = 0; c < values.cols; ++c) values(r, c) = squash(op.squashing, values(r, c));
  });
}

void run(Context& context, const Backward<Squash>& op) {
  const View values = op.values;
  context.for_rows(values.rows, values.cols, [&](int r) {
    for (int c = 0; c < values.cols; ++c)
      op.gradient(r, c) *= squash_slope(op.squashing, values(r, c));
  });
}

void run(Context& context, const LossLayer& op) {
  const int samples = op.outputs.rows;
  LossSums* each = context.general.get<LossSums>(samples);
  context.for_rows(samples, int64_t{16} * op.outputs.cols,
                   [&](int sample) { each[sample] = judge_sample(op, sample); });
  for (int sample = 0; sample < samples; ++sample) *op.sums += each[sample];
}

}  // namespace buna::cpu
#endif
