#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/scoring/transformer.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {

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

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(RmsNorm, rms_norm_impl)
BUNA_DISPATCH(SelfGate, self_gate_impl)
BUNA_DISPATCH(Rotation, rotation_impl)

}  // namespace buna::cpu
#endif
