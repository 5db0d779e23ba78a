// The CPU's side of ImageOperations.
#pragma once

#include "matrix/cpu/context.h"
#include "matrix/image_operations.h"

namespace buna::cpu {

// convolution.cc
void convolution_forward(Context& context, const Convolution& op);
void convolution_backward(Context& context, const Convolution& op);

// image_pooling.cc
void pooling_forward(Context& context, const ImagePooling& op);
void pooling_backward(Context& context, const ImagePooling& op);

// batch_norm.cc
void batch_norm_forward(Context& context, const BatchNorm& op);
void batch_norm_backward(Context& context, const BatchNorm& op);

}  // namespace buna::cpu
