// What the image layers are made of: an image operation with its parameters. A stage remembers the
// views of its last forward(), and backward() uses them. A minibatch may have no rows.
#pragma once

#include <string>

#include "classify/layers/classifier_layer.h"

namespace buna {

// Throws Error if the rows are not images.
ImageShape image_shape_of(const ValueShape& shape);

// Windows that cover an image, and the number of pixels that they make.
struct Tiling {
  // Padded windows are centred on every stride-th pixel; others lie wholly within the image.
  Tiling(const ImageShape& in, Window vertical, Window horizontal, bool padded);

  Window vertical, horizontal;
  int height, width;
};

// The input's share of the gradient; an empty view if it needs none.
Value::Share share_of(Value& input);

class ConvolutionStage {
 public:
  ConvolutionStage(LayerContext& context, const std::string& role, const ImageShape& in,
                   const Tiling& tiling, int filters, bool bias);

  const ImageShape& out() const { return op_.out; }
  void forward(ConstView input, View output);
  void backward(ConstView output_gradient, Value::Share share);

 private:
  Device& device_;
  Convolution op_;
};

class PoolingStage {
 public:
  PoolingStage(Device& device, PoolingKind kind, const ImageShape& in, const Tiling& tiling,
               Window across_maps, int maps);

  const ImageShape& out() const { return op_.out; }
  void forward(ConstView input, View output);
  void backward(ConstView output_gradient, Value::Share share);

 private:
  Device& device_;
  ImagePooling op_;
  DeviceArray<int32_t> winners_;
};

struct BatchNormOptions {
  // Takes per=, epsilon= and time-constant=.
  explicit BatchNormOptions(Settings& settings);

  bool per_element;
  float epsilon;
  float time_constant;  // of the running statistics, in rows
};

class BatchNormStage {
 public:
  // The parameters' roles begin with `prefix`.
  BatchNormStage(LayerContext& context, const std::string& prefix, const ImageShape& shape,
                 const BatchNormOptions& options, bool relu);

  void forward(const ClassifierPass& pass, ConstView input, ConstView residual, View output);
  // Turns the output's gradient into the residual's, and overwrites the input's, which may be in
  // the place of the former or of the input.
  void backward(View output_gradient, View input_gradient);

 private:
  Device& device_;
  BatchNorm op_;
  float time_constant_;
  DeviceMatrix statistics_;
};

}  // namespace buna
