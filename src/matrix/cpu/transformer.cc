#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/transformer.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <cfloat>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// The softmax is kept up to date over so many keys at a time, and so needs no room for all.
constexpr int kKeysAtOnce = 128;

// out = keep * out + the sum of weights[i] * values.row(rows[i]).
HWY_INLINE void add_weighted_rows(ConstView values, Span<const int32_t> rows, const float* weights,
                                  float keep, float* out) {
  constexpr int kVectors = 4;
  int done = 0;
  for (; done + kVectors * kLanes <= values.cols; done += kVectors * kLanes) {
    Lanes sums[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) sums[v] = keep * WholeVector{done + v * kLanes}.load(out);
    for (size_t i = 0; i < rows.size(); ++i) {
      const float* row = values.row(rows[i]) + done;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = mul_add(weights[i], WholeVector{v * kLanes}.load(row), sums[v]);
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) WholeVector{done + v * kLanes}.store(sums[v], out);
  }
  for_vectors(values.cols - done, [&](auto at) {
    Lanes sum = keep * at.load(out + done);
    for (size_t i = 0; i < rows.size(); ++i) {
      sum = mul_add(weights[i], at.load(values.row(rows[i]) + done), sum);
    }
    at.store(sum, out + done);
  });
}

// Scores four keys at a time, whose sums then do not wait for each other.
HWY_INLINE void score_keys(const float* query, ConstView keys, Span<const int32_t> rows,
                           float* out) {
  constexpr size_t kKeys = 4;
  for (size_t first = 0; first < rows.size(); first += kKeys) {
    const float* key[kKeys];
#pragma GCC unroll 4
    for (size_t k = 0; k < kKeys; ++k)
      key[k] = keys.row(rows[std::min(first + k, rows.size() - 1)]);
    Lanes sums[kKeys];
    for_vectors(keys.cols, [&](auto at) {
      const Lanes part = at.load(query);
#pragma GCC unroll 4
      for (size_t k = 0; k < kKeys; ++k) sums[k] = mul_add(part, at.load(key[k]), sums[k]);
    });
#pragma GCC unroll 4
    for (size_t k = 0; k < kKeys; ++k) out[first + k] = total_of(sums[k]);
  }
}

// `keys` and `values` have the columns of one head.
HWY_INLINE void attend(const float* query, ConstView keys, ConstView values,
                       Span<const int32_t> attended, float* out) {
  const float scale = 1 / std::sqrt(static_cast<float>(keys.cols));
  float peak = -FLT_MAX, total = 0, weights[kKeysAtOnce + kLanes];
  std::fill_n(out, values.cols, 0.F);
  for (size_t first = 0; first < attended.size(); first += kKeysAtOnce) {
    const int count = static_cast<int>(std::min<size_t>(kKeysAtOnce, attended.size() - first));
    const float old_peak = peak;
    score_keys(query, keys, attended.subspan(first, count), weights);
    for (int i = 0; i < count; ++i) peak = std::max(peak, weights[i]);
    WholeVector{count}.store(-FLT_MAX / 2, weights);
    Lanes added;
    for (WholeVector at{0}; at.offset < count; at.offset += kLanes) {
      const Lanes weight = exp_of(scale * (at.load(weights) - peak));
      at.store(weight, weights);
      added = added + weight;
    }
    const float keep = first == 0 ? 0 : std::exp(scale * (old_peak - peak));
    total = keep * total + total_of(added);
    add_weighted_rows(values, attended.subspan(first, count), weights, keep, out);
  }
  combine_row(out, 1 / total, 0, out, values.cols);
}

}  // namespace

void rms_norm_impl(Context& context, const RmsNorm& op) {
  const int dim = op.values.cols;
  const float* gains = op.gains;
  context.for_rows(op.values.rows, dim, [&](int r) {
    float* x = op.values.row(r);
    const float scale = 1 / std::sqrt(dot(x, x, dim) / dim + op.epsilon);
    for_vectors(dim, [=](auto at) { at.store(scale * at.load(x) * at.load(gains), x); });
  });
}

void self_gate_impl(Context& context, const SelfGate& op) {
  const float linear = op.linear, cubic = op.cubic;
  context.for_rows(op.x.rows, op.x.cols, [&](int r) {
    const float *x = op.x.row(r), *factors = op.factors.empty() ? nullptr : op.factors.row(r);
    float* out = op.output.row(r);
    for_vectors(op.x.cols, [=](auto at) {
      const Lanes gated = self_gated(at.load(x), linear, cubic);
      at.store(factors ? gated * at.load(factors) : gated, out);
    });
  });
}

void rotation_impl(Context& context, const Rotation& op) {
  const int half = op.head_dim / 2;
  context.for_rows(op.values.rows, op.values.cols, [&](int r) {
    for_vectors(half, [&](auto at) {
      const Lanes angle = static_cast<float>(op.positions[r]) * at.load(op.frequencies);
      const Lanes cosine = hn::Cos(Tag(), angle.v), sine = hn::Sin(Tag(), angle.v);
      for (int head = 0; head < op.values.cols; head += op.head_dim) {
        float* first = op.values.row(r) + head;
        const Lanes x = at.load(first), y = at.load(first + half);
        at.store(x * cosine - y * sine, first);
        at.store(y * cosine + x * sine, first + half);
      }
    });
  });
}

void tree_attention_impl(Context& context, const TreeAttention& op) {
  const int dim = op.head_dim, heads = op.queries.cols / dim;
  const int sharing = op.queries.cols / op.keys.cols;
  context.for_rows(op.queries.rows, op.queries.cols, [&](int r) {
    const Span<const int32_t> attended(op.attended + op.offsets[r],
                                       op.offsets[r + 1] - op.offsets[r]);
    for (int head = 0; head < heads; ++head) {
      const int col = head / sharing * dim;
      attend(&op.queries(r, head * dim), op.keys.col_range(col, dim), op.values.col_range(col, dim),
             attended, &op.output(r, head * dim));
    }
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(RmsNorm, rms_norm_impl)
BUNA_DISPATCH(SelfGate, self_gate_impl)
BUNA_DISPATCH(Rotation, rotation_impl)
BUNA_DISPATCH(TreeAttention, tree_attention_impl)

}  // namespace buna::cpu
#endif
