#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/learner_step.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"
#include "matrix/learner_operations.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Lanes abs_of(Lanes x) { return hn::Abs(x.v); }

template <typename Element>
HWY_INLINE Lanes lanes_from(int offset, const Element& element) {
  float lanes[kLanes];
  for (int i = 0; i < kLanes; ++i) lanes[i] = element(offset + i);
  return WholeVector{0}.load(lanes);
}

#include "matrix/learner_math-inl.h"

template <LearnerRule Rule>
void learner_rows(const LearnerStep& op, int first, int end) {
  const LearnerConstants k = learner_constants(op);
  for (int r = first; r < end; ++r) {
    const LearnerRow row = learner_row(op, k, r);
    for_vectors(op.gradient.cols, [&](auto at) { learner_place<Rule>(k, row, at); });
    finish_learner_row(op, k, r);
  }
}

}  // namespace

void learner_step_impl(Context& context, const LearnerStep& op) {
  void (*rows)(const LearnerStep&, int, int) = nullptr;
  with_constant_rule(op.rule, [&](auto rule) { rows = learner_rows<decltype(rule)::value>; });
  context.for_row_ranges(op.gradient.rows, op.gradient.cols,
                         [&](int first, int end, int) { rows(op, first, end); });
  if (op.count) finish_learner_step(op, learner_constants(op));
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(LearnerStep, learner_step_impl)

void run(Context& /*context*/, const MaxChange& op) { max_change_factors(op); }

}  // namespace buna::cpu
#endif
