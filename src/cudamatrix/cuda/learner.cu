#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/lanes.cuh"
#include "cudamatrix/cuda/quad.cuh"

namespace buna::gpu {
namespace {

__device__ Quad propose_change(const LearnerStep& op, const LearnerConstants& constants, int r,
                               int q) {
  if (constants.gradient_scale == 0) return {};
  const int row = op.rows ? op.rows[r] : r;
  const bool sgd = op.rule == LearnerRule::kSgd, adam = op.rule == LearnerRule::kAdam;
  const bool has_first = !sgd && !op.first.empty();
  const bool decays = op.decay != 0 && op.rule != LearnerRule::kNesterov;
  Quad first = has_first              ? load_quad(op.first, row, q)
               : sgd && op.beta1 != 0 ? load_quad(op.change, r, q)
                                      : Quad{};
  Quad second = adam ? load_quad(op.second, row, q) : Quad{};
  const Quad value = decays ? load_quad(op.values, row, q) : Quad{};
  const Quad gradient = load_quad(op.gradient, r, q);
  const Quad change = make_quad([&](int i) {
    return learner_element(op.rule, constants, gradient[i], value[i], first[i], second[i]);
  });
  if (has_first) store_quad(op.first, row, q, first);
  if (adam) store_quad(op.second, row, q, second);
  return change;
}

}  // namespace

void BackEnd::learner_step(const LearnerStep& op) {
  const ElementGrid grid(stream_, op.gradient.rows, quads(op.gradient.cols));
  for_each_thread(stream_, grid.blocks, kBlock, [=] __device__() {
    const LearnerConstants constants = learner_constants(op);
    grid.visit(
        [&](int r, int q) { store_quad(op.change, r, q, propose_change(op, constants, r, q)); });
  });
}

void BackEnd::max_change(const MaxChange& op) {
  in_one_thread(stream_, [=] __device__() { max_change_factors(op); });
}

void BackEnd::apply_change(View change, const float* factor, const int32_t* rows, View values) {
  for_each_quad(stream_, change, [=] __device__(int r, int q) {
    if (*factor == 0) return store_quad(change, r, q, {});
    const int row = rows ? rows[r] : r;
    const Quad old = load_quad(values, row, q), added = load_quad(change, r, q);
    store_quad(values, row, q, make_quad([&](int i) { return old[i] + *factor * added[i]; }));
  });
}

}  // namespace buna::gpu
