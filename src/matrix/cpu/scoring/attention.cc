// Queries take their keys a run at a time, and keep their softmax up to date. Neighbours that have
// the same run, as under one head of keys or after one prompt, share its loads. That changes none
// of their arithmetic, so a result has the same bits in any batch.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/scoring/attention.cc"
#include <hwy/foreach_target.h>

#include <cfloat>
#include <utility>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

constexpr int kRun = 64;
// A tile of sums is this many queries by kWide keys, or by kWide vectors of values.
constexpr int kMostQueries = kLanes >= 16 ? 4 : 2, kWide = 4;

// One head of one row.
struct Query {
  const float* values;
  float* out;  // the values that it has met, under weights that sum to `total`
  Span<const int32_t> attended;
  float peak, total;
};

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE void store_totals(const Lanes (&sums)[kWide], float* out) {
  for (int i = 0; i < kWide; ++i) out[i] = total_of(sums[i]);
}
#else
template <typename AnyTag>
HWY_INLINE void store_sum_of_blocks(AnyTag tag, hn::Vec<AnyTag> blocks, float* out) {
  if constexpr (hn::MaxLanes(AnyTag()) == kWide) {
    hn::StoreU(blocks, tag, out);
  } else {
    const hn::Half<AnyTag> half;
    store_sum_of_blocks(half, hn::Add(hn::LowerHalf(half, blocks), hn::UpperHalf(half, blocks)),
                        out);
  }
}

// Four at once take a third of the shuffles that each alone would.
HWY_INLINE void store_totals(const Lanes (&sums)[kWide], float* out) {
  const auto fold = [](Lanes a, Lanes b) HWY_ATTR {
    return Lanes(hn::InterleaveLower(Tag(), a.v, b.v)) + hn::InterleaveUpper(Tag(), a.v, b.v);
  };
  store_sum_of_blocks(Tag(), fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])).v, out);
}
#endif

using RunOfWeights = float[kRun + kLanes];

template <int kQueries>
HWY_INLINE void score_keys(const Query* queries, ConstView keys, Span<const int32_t> run,
                           RunOfWeights* scores) {
  for (size_t first = 0; first < run.size(); first += kWide) {
    const float* rows[kWide];
#pragma GCC unroll 4
    for (int k = 0; k < kWide; ++k) rows[k] = keys.row(run[std::min(first + k, run.size() - 1)]);
    Lanes sums[kQueries][kWide];
    for_vectors(keys.cols, [&](auto at) {
      Lanes parts[kQueries];
#pragma GCC unroll 4
      for (int q = 0; q < kQueries; ++q) parts[q] = at.load(queries[q].values);
#pragma GCC unroll 4
      for (int k = 0; k < kWide; ++k) {
        const Lanes key = at.load(rows[k]);
#pragma GCC unroll 4
        for (int q = 0; q < kQueries; ++q) sums[q][k] = mul_add(parts[q], key, sums[q][k]);
      }
    });
#pragma GCC unroll 4
    for (int q = 0; q < kQueries; ++q) store_totals(sums[q], scores[q] + first);
  }
}

// Turns scores into weights. Returns the factor by which the query's earlier weights shrink.
HWY_INLINE float weigh(Query& query, float scale, int count, float* scores) {
  WholeVector{count}.store(-FLT_MAX / 2, scores);
  Lanes peaks = query.peak, added;
  for (WholeVector at{0}; at.offset < count; at.offset += kLanes)
    peaks = max_of(peaks, at.load(scores));
  const float peak = largest_of(peaks);
  for (WholeVector at{0}; at.offset < count; at.offset += kLanes) {
    const Lanes weight = exp_of(scale * (at.load(scores) - peak));
    at.store(weight, scores);
    added = added + weight;
  }
  const float kept =
      query.total == 0 || peak == query.peak ? 1 : std::exp(scale * (query.peak - peak));
  query.peak = peak;
  query.total = kept * query.total + total_of(added);
  return kept;
}

// For kVectors vectors of columns, from `at` on.
template <int kQueries, int kVectors, typename Place>
HWY_INLINE void add_values(const Query* queries, ConstView values, Span<const int32_t> run,
                           const RunOfWeights* weights, const float* kept, Place at) {
  Lanes sums[kQueries][kVectors];
  for (size_t i = 0; i < run.size(); ++i) {
    const float* row = values.row(run[i]);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Lanes value = at.load(row + int64_t{v} * kLanes);
#pragma GCC unroll 4
      for (int q = 0; q < kQueries; ++q) sums[q][v] = mul_add(weights[q][i], value, sums[q][v]);
    }
  }
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      float* out = queries[q].out + int64_t{v} * kLanes;
      at.store(mul_add(kept[q], at.load(out), sums[q][v]), out);
    }
  }
}

// `count` is at most kQueries. `keys` and `values` have the columns of one head.
template <int kQueries>
void attend_run(Query* queries, int count, ConstView keys, ConstView values,
                Span<const int32_t> run) {
  if constexpr (kQueries > 1) {
    if (count < kQueries) return attend_run<kQueries - 1>(queries, count, keys, values, run);
  }
  const float scale = 1 / std::sqrt(static_cast<float>(keys.cols));
  RunOfWeights weights[kQueries];
  float kept[kQueries];
  score_keys<kQueries>(queries, keys, run, weights);
  for (int q = 0; q < kQueries; ++q)
    kept[q] = weigh(queries[q], scale, static_cast<int>(run.size()), weights[q]);
  int done = 0;
  for (; done + kWide * kLanes <= values.cols; done += kWide * kLanes) {
    add_values<kQueries, kWide>(queries, values, run, weights, kept, WholeVector{done});
  }
  for_vectors(values.cols - done, [&](auto at) {
    at.offset += done;
    add_values<kQueries, 1>(queries, values, run, weights, kept, at);
  });
}

void attend(Span<Query> queries, ConstView keys, ConstView values) {
  size_t longest = 0;
  for (const Query& query : queries) longest = std::max(longest, query.attended.size());
  for (size_t done = 0; done < longest; done += kRun) {
    const auto run_of = [&](size_t q) {
      const Span<const int32_t> all = queries[q].attended;
      const size_t first = std::min(done, all.size());
      return all.subspan(first, std::min<size_t>(kRun, all.size() - first));
    };
    for (size_t first = 0, end = 0; first < queries.size(); first = end) {
      const Span<const int32_t> run = run_of(end++);
      while (end < queries.size() && end - first < kMostQueries &&
             std::equal(run.begin(), run.end(), run_of(end).begin(), run_of(end).end())) {
        ++end;
      }
      if (!run.empty())
        attend_run<kMostQueries>(&queries[first], static_cast<int>(end - first), keys, values, run);
    }
  }
  for (const Query& query : queries)
    combine_row(query.out, 1 / query.total, 0, query.out, values.cols);
}

}  // namespace

void tree_attention_impl(Context& context, const TreeAttention& op) {
  constexpr int kQueriesAtOnce = 96;
  const int dim = op.head_dim, sharing = op.queries.cols / op.keys.cols;
  context.for_row_ranges(op.queries.rows, op.queries.cols, [&](int first, int end, int /*thread*/) {
    Query queries[kQueriesAtOnce];
    for (int col = 0; col < op.keys.cols; col += dim) {
      size_t count = 0;
      for (int i = first * sharing; i < end * sharing; ++i) {
        const int r = i / sharing, own = col * sharing + i % sharing * dim;
        const Span<const int32_t> attended(op.attended + op.offsets[r],
                                           op.offsets[r + 1] - op.offsets[r]);
        queries[count++] = {&op.queries(r, own), &op.output(r, own), attended, -FLT_MAX, 0};
        std::fill_n(&op.output(r, own), dim, 0.F);
        if (count < kQueriesAtOnce && i + 1 < end * sharing) continue;
        attend({queries, std::exchange(count, 0)}, op.keys.col_range(col, dim),
               op.values.col_range(col, dim));
      }
    }
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(TreeAttention, tree_attention_impl)

}  // namespace buna::cpu
#endif
