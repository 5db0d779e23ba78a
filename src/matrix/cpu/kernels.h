// The CPU back end's operations; their contracts are Device's. Each runs the vector code for the
// best instruction set that the processor has.
#pragma once

#include "matrix/cpu/context.h"

namespace buna::cpu {

const char* instruction_set();

// elementwise.cc
void run(Context& context, const Fill& op);
void run(Context& context, const Combine& op);
void run(Context& context, const Multiply& op);
void run(Context& context, const Scale& op);
void run(Context& context, const Broadcast& op);
void run(Context& context, const SparseProduct& op);
void run(Context& context, const ApplyChange& op);
// reductions.cc
void run(Context& context, const SumSquares& op);
void run(Context& context, const ColumnSums& op);
void run(Context& context, const TargetScores& op);
// activation.cc
void run(Context& context, const Activation& op);
void run(Context& context, const Backward<Activation>& op);
void run(Context& context, const SelfRepair& op);
void run(Context& context, const Dropout& op);
// lstm.cc
void run(Context& context, const Lstm& op);
void run(Context& context, const Backward<Lstm>& op);
// gemm.cc
void run(Context& context, const Gemm& op);
// output_layer.cc
void run(Context& context, const OutputLayer& op);
// learner_step.cc
void run(Context& context, const LearnerStep& op);
void run(Context& context, const MaxChange& op);
// natural_gradient.cc
void run(Context& context, const NaturalGradientScale& op);
void run(Context& context, const NaturalGradientUpdate& op);
void run(Context& context, const FinishBackground& op);
// classifier_operations.cc
void run(Context& context, const Squash& op);
void run(Context& context, const Backward<Squash>& op);
void run(Context& context, const CrowdedProduct& op);
void run(Context& context, const MaxPool& op);
void run(Context& context, const MaxPoolGradient& op);
void run(Context& context, const PooledConvolutionGradient& op);
void run(Context& context, const LossLayer& op);
// convolution.cc
void run(Context& context, const Convolution& op);
void run(Context& context, const Backward<Convolution>& op);
// image_pooling.cc
void run(Context& context, const ImagePooling& op);
void run(Context& context, const Backward<ImagePooling>& op);
// batch_norm.cc
void run(Context& context, const BatchNorm& op);
void run(Context& context, const Backward<BatchNorm>& op);

// Defines run() for an operation as the best of the versions that Highway has made of `function`.
#define BUNA_DISPATCH(Op, function) \
  HWY_EXPORT(function);             \
  void run(Context& context, const Op& op) { HWY_DYNAMIC_DISPATCH(function)(context, op); }

}  // namespace buna::cpu
