// Natural gradient, the learners and the limits on their changes.
#include "cudamatrix/self_check/samples.h"

namespace buna {
namespace {

constexpr int kRows = 5, kCols = 37;

LearnerStep learner_step(Operands& in, LearnerRule rule) {
  LearnerScalars scalars;
  scalars.time = 3;
  scalars.rate = scalars.beta1 = scalars.beta2 = scalars.muon_momentum = 0.75F;
  scalars.gain1 = scalars.gain2 = scalars.epsilon = scalars.root_epsilon = 0.25F;
  scalars.l1 = scalars.l2 = scalars.noise = scalars.least_step = 0.1F;
  scalars.step_growth = scalars.largest_step = 1.5F;
  scalars.step_shrinkage = 0.5F;
  LearnerStep op;
  op.rule = rule;
  op.scalars = in.array<LearnerScalars, float>({scalars});
  op.gradient = in.matrix(3, kCols);
  op.rows = in.array<int32_t>({4, 0, 2});
  op.values = in.matrix(kRows, kCols);
  op.first = in.matrix(kRows, kCols, rule == LearnerRule::kAdaDelta ? 0 : -1);
  op.second = in.matrix(kRows, kCols, 0.5F);
  op.third = in.matrix(kRows, kCols, 0.5F);
  op.multipliers = in.matrix(kRows, kCols, 0.5F);
  op.mask = in.matrix(kRows, kCols, 0.5F);
  op.l2 = op.decay = 0.1F;
  if (rule == LearnerRule::kMuon || rule == LearnerRule::kMask) op.change = op.gradient;
  if (rule == LearnerRule::kAdaDelta) op.times = in.matrix(1, kRows, 1, 1);
  if (rule == LearnerRule::kFsAdaGrad) op.count = in.floats(1, 2, 2);
  return op;
}

}  // namespace

NaturalGradientUpdate sample_update(Operands& in, int rank, int dim) {
  constexpr int kRowsOfX = 8;
  std::vector<double> spectrum(rank + 1, 1);
  for (int i = 0; i < rank; ++i) spectrum[i] += rank - i;
  return {{in.scratch(rank, dim, -0.2F, 0.2F), in.scratch(rank, dim), in.array(spectrum), 4},
          in.scratch(rank, dim, -kRowsOfX, kRowsOfX),
          in.array<double>({1.0 * kRowsOfX * dim}),
          kRowsOfX,
          0.5F};
}

template <>
void run_sample<NaturalGradientScale>(Operands& in) {
  in.run({NaturalGradientScale{sample_update(in, 5, kCols).estimate, in.array<double>({9}),
                               in.floats(5, 0, 1), in.floats(1)}});
}

// What is compared does not depend on the rows' signs.
template <>
void run_sample<NaturalGradientUpdate>(Operands& in) {
  NaturalGradientUpdate odd = sample_update(in, 5, kCols), even = sample_update(in, 12, 23);
  odd.background = even.background = true;
  const auto product = [&](ConstView a, bool transpose, ConstView b) {
    const int size = transpose ? a.cols : a.rows;
    return Gemm{a, transpose, b, !transpose, in.matrix(size, size, 0, 0), 1, 0, true};
  };
  in.run({odd, even, FinishBackground{},
          product(odd.estimate.basis, true, odd.estimate.shrunk_basis),
          product(even.estimate.basis, true, even.estimate.shrunk_basis)});

  // Of rank 1, so its rows must be made orthonormal.
  const NaturalGradientUpdate flat = sample_update(in, 3, 9);
  const ConstView basis = flat.estimate.basis;
  in.run(
      {Fill{flat.estimate.basis, 0.3F}, Fill{flat.product, 1}, flat, product(basis, false, basis)});
}

template <>
void run_sample<LearnerStep>(Operands& in) {
  for (int i = 0; i <= static_cast<int>(LearnerRule::kShrink); ++i) {
    const auto rule = static_cast<LearnerRule>(i);
    in.run({learner_step(in, rule), learner_step(in, rule)});
  }
}

template <>
void run_sample<MaxChange>(Operands& in) {
  in.run({MaxChange{3, in.array<double>({9, 0.25, 4}), in.array<float>({1, 1, 0}), 2, 0.9F, 1,
                    in.floats(3), in.array<int64_t>({0, 0, 0, 0, 0})}});
}

template <>
void run_sample<ApplyChange>(Operands& in) {
  in.run({ApplyChange{in.matrix(2, kCols), in.floats(1), in.array<int32_t>({3, 1}),
                      in.matrix(kRows, kCols)},
          ApplyChange{in.matrix(2, 9), in.floats(1, 0, 0), nullptr, in.matrix(2, 9)}});
}

}  // namespace buna
