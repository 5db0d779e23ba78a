#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE float mean_of(const float* row, int size) {
  Lanes sum;
  for_vectors(size, [&](auto at) { sum = sum + at.load(row); });
  return total_of(sum) / size;
}

}  // namespace

void layer_norm_forward_impl(Context& context, const LayerNorm& op) {
  const int dim = op.values.cols;
  const float *gains = op.weights.row(0), *biases = op.weights.row(1);
  context.for_rows(op.values.rows, dim, [&](int r) {
    float *x = op.values.row(r), *y = op.output.row(r);
    const float mean = mean_of(x, dim);
    for_vectors(dim, [=](auto at) { at.store(at.load(x) - mean, x); });
    const float scale = 1 / std::sqrt(dot(x, x, dim) / dim + op.epsilon);
    for_vectors(dim, [=](auto at) {
      const Lanes normalized = scale * at.load(x);
      at.store(normalized, x);
      at.store(mul_add(normalized, at.load(gains), at.load(biases)), y);
    });
    if (op.row_scales) op.row_scales[r] = scale;
  });
}

void layer_norm_backward_impl(Context& context, const LayerNorm& op) {
  const int dim = op.values.cols;
  const float* gains = op.weights.row(0);
  context.for_rows(op.values.rows, dim, [&](int r) {
    const float *x = op.values.row(r), scale = op.row_scales[r];
    float* g = op.gradient.row(r);
    for_vectors(dim, [=](auto at) { at.store(at.load(g) * at.load(gains), g); });
    const float mean = mean_of(g, dim), along = dot(g, x, dim) / dim;
    for_vectors(dim,
                [=](auto at) { at.store(scale * (at.load(g) - mean - along * at.load(x)), g); });
  });
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(LayerNorm, layer_norm_forward_impl)
BUNA_DISPATCH(Backward<LayerNorm>, layer_norm_backward_impl)

}  // namespace buna::cpu
#endif
