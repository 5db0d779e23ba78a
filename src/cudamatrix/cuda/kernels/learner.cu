#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/quad.cuh"
#include "matrix/learner_operations.h"
#include "matrix/scalar_math.h"

namespace buna::gpu {
namespace {

#define BUNA_LANE_FUNCTION __device__ inline

// A thread's lanes are a quad.
struct Lanes {
  __device__ Lanes(float x) : v{{x, x, x, x}} {}
  __device__ Lanes(Quad x) : v(x) {}
  Quad v;
};

template <typename Element>
__device__ Lanes lanes_from(int offset, const Element& element) {
  return make_quad([&](int i) { return element(offset + i); });
}

#define BUNA_LANE_OPERATOR(op)                                 \
  __device__ Lanes operator op(Lanes a, Lanes b) {             \
    return make_quad([&](int i) { return a.v[i] op b.v[i]; }); \
  }
BUNA_LANE_OPERATOR(+)
BUNA_LANE_OPERATOR(-)
BUNA_LANE_OPERATOR(*)
BUNA_LANE_OPERATOR(/)

__device__ Lanes sqrt_of(Lanes x) {
  return make_quad([&](int i) { return sqrtf(x.v[i]); });
}
__device__ Lanes abs_of(Lanes x) {
  return make_quad([&](int i) { return fabsf(x.v[i]); });
}
__device__ Lanes if_positive(Lanes x, Lanes then, Lanes otherwise) {
  return make_quad([&](int i) { return x.v[i] > 0 ? then.v[i] : otherwise.v[i]; });
}

#include "matrix/learner_math-inl.h"

struct QuadPlace {
  int offset, cols;
  __device__ Lanes load(const float* row) const { return load_quad({row, 1, cols}, 0, offset / 4); }
  __device__ void store(Lanes x, float* row) const {
    store_quad(View{row, 1, cols}, 0, offset / 4, x.v);
  }
};

template <LearnerRule Rule>
__global__ void __launch_bounds__(kBlock, kLeastBlocks)
    learner_kernel(const __grid_constant__ Joined<LearnerStep> jobs) {
  const Job<LearnerStep>& op = jobs.items[blockIdx.y];
  const LearnerConstants k = learner_constants(op);
  op.grid.visit([&](int r, int q) {
    learner_place<Rule>(k, learner_row(op, k, r), QuadPlace{4 * q, op.gradient.cols});
  });
}

void finish(const Stream& stream, const LearnerStep& op) {
  if (!op.times.empty()) {
    for_each_element(stream, op.gradient.rows, 1, [=] __device__(int r, int) {
      finish_learner_row(op, learner_constants(op), r);
    });
  }
  if (op.count) {
    in_one_thread(stream, [=] __device__() { finish_learner_step(op, learner_constants(op)); });
  }
}

}  // namespace

void BackEnd::perform(Span<const LearnerStep> ops) {
  auto jobs = join(stream_, ops, [](const LearnerStep& op) { return size_in_quads(op.gradient); });
  with_constant_rule(ops[0].rule, [&](auto rule) {
    launch(launch_config(stream_, jobs.grid(), kBlock), learner_kernel<decltype(rule)::value>,
           jobs);
  });
  for (const LearnerStep& op : ops) finish(stream_, op);
}

void BackEnd::perform(const MaxChange& op) {
  in_one_thread(stream_, [=] __device__() { max_change_factors(op); });
}

void BackEnd::perform(Span<const ApplyChange> ops) {
  const auto size = [](const ApplyChange& op) { return size_in_quads(op.change); };
  for_each_element(stream_, ops, size, [] __device__(const ApplyChange& op, int r, int q) {
    if (*op.factor == 0) return store_quad(op.change, r, q, {});
    const int row = op.rows ? op.rows[r] : r;
    const Quad old = load_quad(op.values, row, q), added = load_quad(op.change, r, q);
    store_quad(op.values, row, q, make_quad([&](int i) { return old[i] + *op.factor * added[i]; }));
  });
}

}  // namespace buna::gpu
