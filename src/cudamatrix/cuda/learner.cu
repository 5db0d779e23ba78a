#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/lanes.cuh"
#include "cudamatrix/cuda/launch.cuh"

namespace buna::gpu {
namespace {

__device__ float propose_change(const LearnerStep& op, const LearnerConstants& constants, int r,
                                int c) {
  if (constants.gradient_scale == 0) return 0;
  const int row = op.rows ? op.rows[r] : r;
  const bool sgd = op.rule == LearnerRule::kSgd, adam = op.rule == LearnerRule::kAdam;
  const bool has_first = !sgd && !op.first.empty();
  float first = has_first ? op.first(row, c) : sgd && op.beta1 != 0 ? op.change(r, c) : 0;
  float second = adam ? op.second(row, c) : 0;
  const float value = op.decay == 0 || op.rule == LearnerRule::kNesterov ? 0 : op.values(row, c);
  const float change = learner_element(op.rule, constants, op.gradient(r, c), value, first, second);
  if (has_first) op.first(row, c) = first;
  if (adam) op.second(row, c) = second;
  return change;
}

}  // namespace

void BackEnd::learner_step(const LearnerStep& op) {
  const ElementGrid grid(stream_, op.gradient.rows, op.gradient.cols);
  for_each_thread(stream_, grid.blocks, kBlock, [=] __device__() {
    const LearnerConstants constants = learner_constants(op);
    grid.visit([&](int r, int c) { op.change(r, c) = propose_change(op, constants, r, c); });
  });
}

void BackEnd::max_change(const MaxChange& op) {
  in_one_thread(stream_, [=] __device__() { max_change_factors(op); });
}

void BackEnd::apply_change(View change, const float* factor, const int32_t* rows, View values) {
  for_each_element(stream_, change.rows, change.cols, [=] __device__(int r, int c) {
    if (*factor == 0) {
      change(r, c) = 0;
    } else {
      values(rows ? rows[r] : r, c) += *factor * change(r, c);
    }
  });
}

}  // namespace buna::gpu
