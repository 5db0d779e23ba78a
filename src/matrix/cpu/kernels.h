// The CPU back end's operations; their contracts are Device's. Each runs the vector code for the
// best instruction set that the processor has.
#pragma once

#include <memory>

#include "matrix/cpu/context.h"
#include "matrix/operations.h"

namespace buna::cpu {

const char* instruction_set();

// elementwise.cc
void combine(Context& context, ConstView in, const int32_t* rows, float alpha, float beta,
             View out);
void multiply(Context& context, ConstView a, ConstView b, float alpha, View out);
void sparse_product(Context& context, const SparseProduct& op);
void apply_change(Context& context, View change, float factor, const int32_t* rows, View values);

// reductions.cc
double sum_squares(Context& context, ConstView in);
void column_sums(Context& context, const ColumnSums& op);
void target_scores(Context& context, ConstView outputs, ConstView words, const int32_t* targets,
                   float* scores);

// activation.cc
void activation_forward(Context& context, const Activation& op);
void activation_backward(Context& context, const Activation& op);
void dropout(Context& context, const Dropout& op);

// lstm.cc
void lstm_forward(Context& context, const Lstm& op);
void lstm_backward(Context& context, const Lstm& op);

// Each of these has a file of its own.
void gemm(Context& context, const Gemm& op);
void learner_step(Context& context, const LearnerStep& op);
void output_layer(Context& context, const OutputLayer& op);
void natural_gradient_update(Context& context, const NaturalGradientUpdate& op);

std::unique_ptr<ClassifierOperations> make_classifier_operations(Context& context);

std::unique_ptr<ImageOperations> make_image_operations(Context& context);

}  // namespace buna::cpu
