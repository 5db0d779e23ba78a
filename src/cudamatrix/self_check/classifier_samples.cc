// Ragged sequences, losses and images.
#include "cudamatrix/self_check/samples.h"

namespace buna {
namespace {

constexpr int kRows = 7, kCols = 37, kSequences = 3, kImages = 2;

template <typename Visit>
void for_squashings(Operands& in, const Visit& visit) {
  for (const Squashing kind :
       {Squashing::kSelu, Squashing::kClampedSigmoid, Squashing::kClampedHalfTanh}) {
    visit(Squash{kind, in.matrix(kRows, kCols), in.matrix(kRows, kCols)});
  }
}

Windowed windowed(Operands& in, int out_maps) {
  const ImageShape from{5, 4, 3}, to{3, 4, out_maps};
  return {from,
          to,
          {3, 2, 1},
          {2, 1, 0},
          in.matrix(kImages, from.size()),
          in.matrix(kImages, to.size()),
          in.matrix(kImages, to.size()),
          in.matrix(kImages, from.size()),
          true};
}

Convolution convolution(Operands& in) {
  constexpr int kMaps = 5, kPatch = 3 * 2 * 3;
  return {windowed(in, kMaps), in.matrix(kMaps, kPatch), in.matrix(1, kMaps),
          in.matrix(kMaps, kPatch), in.matrix(1, kMaps)};
}

template <typename Visit>
void for_poolings(Operands& in, const Visit& visit) {
  for (const PoolingKind kind : {PoolingKind::kMax, PoolingKind::kAverage}) {
    ImagePooling op{windowed(in, 3), kind, {}};
    if (kind == PoolingKind::kMax) op.winners = in.indexes(kImages * op.out.size(), 1);
    visit(op);
  }
}

MaxPool max_pool(Operands& in, SparseView windows = {}) {
  return {in.matrix(kRows, kCols), in.array<int32_t>({0, 3, 3, kRows}),
          in.matrix(kSequences, kCols), in.indexes(kSequences * kCols, 1), windows};
}

}  // namespace

template <>
void run_sample<Squash>(Operands& in) {
  for_squashings(in, [&](const Squash& op) { in.run({op}); });
}

template <>
void run_sample<Backward<Squash>>(Operands& in) {
  for_squashings(in, [&](const Squash& op) { in.run({op, Backward{op}}); });
}

template <>
void run_sample<CrowdedProduct>(Operands& in) {
  const SparseView sparse = in.sparse(kRows, 11, 4);
  in.run({CrowdedProduct{{sparse, in.matrix(11, kCols), in.matrix(kRows, kCols)}},
          CrowdedProduct{{sparse, in.matrix(kRows, kCols), in.matrix(11, kCols), 1}, true}});
}

template <>
void run_sample<MaxPool>(Operands& in) {
  in.run({max_pool(in), max_pool(in, in.sparse(kRows, kRows, 3))});
}

template <>
void run_sample<MaxPoolGradient>(Operands& in) {
  const MaxPool pool = max_pool(in);
  in.run({pool, MaxPoolGradient{in.matrix(kSequences, kCols), pool.winners, in.matrix(kRows, kCols),
                                0.5F}});
}

template <>
void run_sample<PooledConvolutionGradient>(Operands& in) {
  constexpr int kFilters = 5, kWidth = 2, kWords = 4, kDim = 9;
  in.run({PooledConvolutionGradient{
      in.matrix(kSequences, kFilters), in.indexes(kSequences * kFilters, kRows),
      in.sparse(kRows, kWords * kWidth, 2), in.matrix(kWords, kDim),
      in.matrix(kWidth * kFilters, kDim), in.matrix(kWidth * kFilters, kDim),
      in.matrix(kWords, kDim), 1}});
}

template <>
void run_sample<LossLayer>(Operands& in) {
  for (const Loss loss : {Loss::kCrossEntropy, Loss::kSquaredError}) {
    in.run({LossLayer{loss,
                      1,
                      2,
                      in.matrix(kCols, 5),
                      in.indexes(kCols, 5),
                      {},
                      in.matrix(kCols, 5),
                      in.array<LossSums, double>({{}})}});
  }
}

template <>
void run_sample<Convolution>(Operands& in) {
  in.run({convolution(in)});
}

template <>
void run_sample<Backward<Convolution>>(Operands& in) {
  in.run({Backward{convolution(in)}});
}

template <>
void run_sample<ImagePooling>(Operands& in) {
  for_poolings(in, [&](const ImagePooling& op) { in.run({op}); });
}

template <>
void run_sample<Backward<ImagePooling>>(Operands& in) {
  for_poolings(in, [&](const ImagePooling& op) { in.run({op, Backward{op}}); });
}

}  // namespace buna
