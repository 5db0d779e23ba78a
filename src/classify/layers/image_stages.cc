#include "classify/layers/image_stages.h"

#include <cmath>

namespace buna {
namespace {

constexpr double kMostElements = 1 << 28;

// Sets the window's padding.
int count_windows(Window& window, int places, bool padded) {
  window.padding = padded ? (window.size - 1) / 2 : 0;
  if (!padded && window.size > places) {
    fail("a window of {} does not fit into {} pixels; set padding=true", window.size, places);
  }
  return (places - (padded ? 1 : window.size)) / window.stride + 1;
}

void set_geometry(Windowed& op, const ImageShape& in, const Tiling& tiling, int maps) {
  const double pixels = static_cast<double>(tiling.height) * tiling.width;
  const double window = static_cast<double>(tiling.vertical.size) * tiling.horizontal.size;
  if (pixels * maps > kMostElements || window * in.maps > kMostElements) {
    fail("the output or a window would have more than {} elements", kMostElements);
  }
  op.in = in;
  op.out = {tiling.height, tiling.width, maps};
  op.vertical = tiling.vertical;
  op.horizontal = tiling.horizontal;
}

void set_gradients(Windowed& op, ConstView output_gradient, Value::Share share) {
  op.output_gradient = output_gradient;
  op.input_gradient = share.view;
  op.add_to_input_gradient = share.beta != 0;
}

}  // namespace

ImageShape image_shape_of(const ValueShape& shape) {
  if (!shape.is_image()) fail("the input is not images; --image-shape makes rows of numbers so");
  return {shape.height, shape.width, shape.channels()};
}

Tiling::Tiling(const ImageShape& in, Window vertical, Window horizontal, bool padded)
    : vertical(vertical),
      horizontal(horizontal),
      height(count_windows(this->vertical, in.height, padded)),
      width(count_windows(this->horizontal, in.width, padded)) {}

Value::Share share_of(Value& input) {
  return input.needs_gradient() ? input.gradient_share() : Value::Share{};
}

ConvolutionStage::ConvolutionStage(LayerContext& context, const std::string& role,
                                   const ImageShape& in, const Tiling& tiling, int filters,
                                   bool bias)
    : device_(context.device()) {
  set_geometry(op_, in, tiling, filters);
  const int area = op_.vertical.size * op_.horizontal.size;
  if (static_cast<double>(op_.patch_size()) * filters > kMostElements) {
    fail("the filters would have more than {} weights", kMostElements);
  }
  const Weights weights =
      context.add_weights(role, filters, op_.patch_size(), op_.patch_size(), area * filters);
  const Weights biases = bias ? context.add_bias(filters) : Weights();
  op_.weights = weights.values;
  op_.weight_gradient = weights.gradient;
  op_.bias = biases.values;
  op_.bias_gradient = biases.gradient;
}

void ConvolutionStage::forward(ConstView input, View output) {
  op_.input = input;
  op_.output = output;
  if (!input.empty()) device_.run(op_);
}

void ConvolutionStage::backward(ConstView output_gradient, Value::Share share) {
  set_gradients(op_, output_gradient, share);
  if (!op_.input.empty()) return device_.run(Backward{op_});
  device_.fill(op_.weight_gradient, 0);
  device_.fill(op_.bias_gradient, 0);
}

PoolingStage::PoolingStage(Device& device, PoolingKind kind, const ImageShape& in,
                           const Tiling& tiling, Window across_maps, int maps)
    : device_(device), winners_(device) {
  set_geometry(op_, in, tiling, maps);
  op_.kind = kind;
  op_.across_maps = across_maps;
}

void PoolingStage::forward(ConstView input, View output) {
  if (op_.kind == PoolingKind::kMax) winners_.resize(output.size());
  op_.winners = winners_.data();
  op_.input = input;
  op_.output = output;
  if (!input.empty()) device_.run(op_);
}

void PoolingStage::backward(ConstView output_gradient, Value::Share share) {
  set_gradients(op_, output_gradient, share);
  if (!share.view.empty()) device_.run(Backward{op_});
}

BatchNormOptions::BatchNormOptions(Settings& settings)
    : per_element(settings.take_choice("per", {"map", "element"}) == "element"),
      epsilon(settings.take("epsilon", 1e-5F)),
      time_constant(settings.take("time-constant", 4096.F)) {
  if (!(epsilon > 0 && time_constant > 0)) fail("epsilon and time-constant must be above 0");
}

BatchNormStage::BatchNormStage(LayerContext& context, const std::string& prefix,
                               const ImageShape& shape, const BatchNormOptions& options, bool relu)
    : device_(context.device()), time_constant_(options.time_constant), statistics_(device_) {
  const int units = options.per_element ? shape.size() : shape.maps;
  const Weights scale = context.add_constant(prefix + "scale", 1, units, 1);
  const Weights shift = context.add_constant(prefix + "shift", 1, units, 0);
  op_.scale = scale.values;
  op_.scale_gradient = scale.gradient;
  op_.shift = shift.values;
  op_.shift_gradient = shift.gradient;
  op_.running = context.add_state(prefix + "statistics", 3, units, 0);
  op_.statistics = statistics_.resize(2, units);
  op_.epsilon = options.epsilon;
  op_.relu = relu;
}

void BatchNormStage::forward(const ClassifierPass& pass, ConstView input, ConstView residual,
                             View output) {
  op_.input = input;
  op_.residual = residual;
  op_.output = output;
  op_.training = pass.training();
  op_.running_rate = -std::expm1(-static_cast<float>(input.rows) / time_constant_);
  if (!input.empty()) device_.run(op_);
}

void BatchNormStage::backward(View output_gradient, View input_gradient) {
  op_.output_gradient = output_gradient;
  op_.input_gradient = input_gradient;
  if (!op_.input.empty()) return device_.run(Backward{op_});
  device_.fill(op_.scale_gradient, 0);
  device_.fill(op_.shift_gradient, 0);
}

}  // namespace buna
