#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/activation.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {

void activation_forward_impl(Context& context, const Activation& op) {
  const int dim = op.values.cols;
  const Nonlinearity nonlinearity = op.nonlinearity;
  context.for_rows(op.values.rows, dim, [&](int r) {
    float* y = op.values.row(r);
    for_vectors(dim, [=](auto at) { at.store(activate(nonlinearity, at.load(y)), y); });
    if (op.target_rms == 0) return;
    op.row_scales[r] = renorm_scale(dot(y, y, dim), dim, op.target_rms);
    combine_row(y, op.row_scales[r], 0, y, dim);
  });
}

void activation_backward_impl(Context& context, const Activation& op) {
  const int dim = op.values.cols;
  const Nonlinearity nonlinearity = op.nonlinearity;
  const float* repair = op.repair;
  const float rms = op.target_rms;
  context.for_rows(op.values.rows, dim, [&](int r) {
    const float* y = op.values.row(r);
    float* dy = op.gradient.row(r);
    const float scale = rms == 0 ? 1 : op.row_scales[r];
    const float along = rms == 0 ? 0 : dot(y, dy, dim) / (dim * rms * rms);
    const float unscale = 1 / scale;
    for_vectors(dim, [=](auto at) {
      const Lanes gradient = renorm_backward(at.load(y), at.load(dy), scale, along);
      const Lanes term = repair ? at.load(repair) : 0.F;
      at.store(activate_backward(nonlinearity, at.load(y) * unscale, gradient, term), dy);
    });
  });
}

void dropout_impl(Context& context, const Dropout& op) {
  context.for_rows(op.in.rows, op.in.cols, [&](int r) {
    const DropoutRow mask = dropout_row(op, r);
    const float* in = op.in.row(r);
    float* out = op.out.row(r);
    for_vectors(op.in.cols, [=](auto at) {
      float factors[kLanes];
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) factors[i] = dropout_factor(mask, at.offset + i);
      at.store(at.load(in) * WholeVector{0}.load(factors), out);
    });
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(Activation, activation_forward_impl)
BUNA_DISPATCH(Backward<Activation>, activation_backward_impl)
BUNA_DISPATCH(Dropout, dropout_impl)

void run(Context& /*context*/, const SelfRepair& op) {
  for (int unit = 0; unit < op.units; ++unit) op.terms[unit] = self_repair_term(op, unit);
}

}  // namespace buna::cpu
#endif
