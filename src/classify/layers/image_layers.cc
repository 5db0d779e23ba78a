#include "classify/layers/layer_makers.h"

#include <algorithm>
#include <array>
#include <optional>

#include "classify/layers/image_stages.h"
#include "io/fields.h"

namespace buna {
namespace {

using Extent = std::array<int, 2>;  // down and across

// An option N or HEIGHTxWIDTH.
Extent take_extent(Settings& settings, const std::string& key, Extent fallback) {
  constexpr int kLargest = 1 << 14;
  const std::optional<std::string> text = settings.take<std::string>(key);
  if (!text) return fallback;
  const std::vector<std::string_view> parts = split_at(*text, 'x');
  const Extent extent{parse_number<int32_t>(parts.front()).value_or(0),
                      parse_number<int32_t>(parts.back()).value_or(0)};
  if (parts.size() > 2 || std::min(extent[0], extent[1]) < 1 ||
      std::max(extent[0], extent[1]) > kLargest) {
    fail("{} is {}, but must be a number from 1 to {}, or two like 3x5", key, in_quotes(*text),
         kLargest);
  }
  return extent;
}

Tiling tiling_of(const ImageShape& in, Extent size, Extent stride, bool padded) {
  return {in, {size[0], stride[0]}, {size[1], stride[1]}, padded};
}

// Batch norm does a ReLU itself. Any other activation is left to the network.
bool take_relu(Settings& settings, const std::string& fallback) {
  const std::string activation = settings.take("activation", fallback);
  if (activation == "relu") return true;
  settings.add_defaults(Settings("activation=" + activation));
  return false;
}

ValueShape value_shape_of(const ImageShape& image, int levels) {
  return {ValueShape::Kind::kDense, image.size(), levels, image.height, image.width};
}

void add_share(Device& device, ConstView gradient, Value::Share share) {
  if (!share.view.empty()) device.combine(gradient, nullptr, 1, share.beta, share.view);
}

template <typename Stage>
class WindowedLayer final : public ClassifierLayer {
 public:
  WindowedLayer(Stage stage, int levels) : stage_(std::move(stage)), levels_(levels) {}

  ValueShape output_shape() const override { return value_shape_of(stage_.out(), levels_); }
  void forward(const ClassifierPass& /*pass*/, const Value& input, Value& output) override {
    stage_.forward(input.values(), output.begin(input.values().rows));
  }
  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    stage_.backward(output.gradient(), share_of(input));
  }

 private:
  Stage stage_;
  int levels_;
};

class BatchNormLayer final : public ClassifierLayer {
 public:
  // A vector counts as one pixel.
  explicit BatchNormLayer(LayerContext& context)
      : device_(context.device()),
        shape_(context.input()),
        norm_(context, "",
              shape_.is_image() ? image_shape_of(shape_) : ImageShape{1, 1, shape_.dim},
              BatchNormOptions(context.settings()), take_relu(context.settings(), "linear")) {}

  ValueShape output_shape() const override { return shape_; }
  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    norm_.forward(pass, input.values(), {}, output.begin(input.values().rows));
  }
  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    const Value::Share share = share_of(input);
    if (!share.view.empty() && share.beta == 0)
      return norm_.backward(output.gradient(), share.view);
    norm_.backward(output.gradient(), output.gradient());
    add_share(device_, output.gradient(), share);
  }

 private:
  Device& device_;
  ValueShape shape_;
  BatchNormStage norm_;
};

// ReLU(C(ReLU(C(x))) + shortcut(x)), where C is a convolution and batch norm. The shortcut is x if
// the shape stays. Otherwise it takes every stride-th pixel, appends maps of zeros, and has a batch
// norm for each map.
class ResidualBlockLayer final : public ClassifierLayer {
 public:
  ResidualBlockLayer(LayerContext& context, const ImageShape& in, int filters, Extent size,
                     Extent stride, BatchNormOptions options)
      : device_(context.device()),
        levels_(context.input().levels),
        first_(context, "weights1", in, tiling_of(in, size, stride, true), filters, false),
        first_norm_(context, "norm1.", out(), options, true),
        second_(context, "weights2", out(), tiling_of(out(), size, {1, 1}, true), filters, false),
        second_norm_(context, "norm2.", out(), options, take_relu(context.settings(), "relu")) {
    if (out() == in) return;
    options.per_element = false;
    shortcut_.emplace(Shortcut{
        {device_, PoolingKind::kAverage, in, tiling_of(in, {1, 1}, stride, true), {}, filters},
        {context, "shortcut.", out(), options, false},
        DeviceMatrix(device_)});
  }

  ValueShape output_shape() const override { return value_shape_of(out(), levels_); }

  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    const View result = output.begin(input.values().rows);
    const auto room = [&](DeviceMatrix& matrix) { return matrix.resize(result.rows, result.cols); };
    first_.forward(input.values(), room(first_sums_));
    first_norm_.forward(pass, first_sums_.view(), {}, room(hidden_));
    second_.forward(hidden_.view(), room(second_sums_));
    if (shortcut_) {
      shortcut_->sampling.forward(input.values(), room(shortcut_->sampled));
      shortcut_->norm.forward(pass, shortcut_->sampled.view(), {}, result);
    }
    second_norm_.forward(pass, second_sums_.view(), shortcut_ ? result : input.values(), result);
  }

  // Gradients take the places of values that have served, which are still in the cache.
  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    const View gradient = output.gradient();
    second_norm_.backward(gradient, second_sums_.view());
    if (shortcut_) {
      shortcut_->norm.backward(gradient, gradient);
      shortcut_->sampling.backward(gradient, share_of(input));
    } else {
      add_share(device_, gradient, share_of(input));
    }
    second_.backward(second_sums_.view(), {gradient, 0});
    first_norm_.backward(gradient, gradient);
    first_.backward(gradient, share_of(input));
  }

 private:
  struct Shortcut {
    PoolingStage sampling;
    BatchNormStage norm;
    DeviceMatrix sampled;
  };

  const ImageShape& out() const { return first_.out(); }

  Device& device_;
  int levels_;
  ConvolutionStage first_;
  BatchNormStage first_norm_;
  ConvolutionStage second_;
  BatchNormStage second_norm_;
  std::optional<Shortcut> shortcut_;
  DeviceMatrix first_sums_{device_}, hidden_{device_}, second_sums_{device_};
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_convolution_layer(LayerContext& context) {
  Settings& settings = context.settings();
  const ImageShape in = image_shape_of(context.input());
  const Tiling tiling =
      tiling_of(in, take_extent(settings, "size", {3, 3}), take_extent(settings, "stride", {1, 1}),
                settings.take("padding", true));
  return std::make_unique<WindowedLayer<ConvolutionStage>>(
      ConvolutionStage(context, "weights", in, tiling, settings.require_dim("filters"),
                       settings.take("bias", true)),
      context.input().levels);
}

std::unique_ptr<ClassifierLayer> make_image_pool_layer(LayerContext& context) {
  Settings& settings = context.settings();
  const ImageShape in = image_shape_of(context.input());
  const std::string pool = settings.take_choice("pool", {"max", "mean"});
  const Extent size = take_extent(settings, "size", {in.height, in.width});
  const bool padded = settings.take("padding", false);
  const Tiling tiling = tiling_of(in, size, take_extent(settings, "stride", size), padded);
  const int maps = settings.take("maps", 1);
  if (maps < 1 || maps > in.maps) fail("maps is {}, but must be from 1 to {}", maps, in.maps);
  return std::make_unique<WindowedLayer<PoolingStage>>(
      PoolingStage(context.device(), pool == "max" ? PoolingKind::kMax : PoolingKind::kAverage, in,
                   tiling, {maps, 1, padded ? (maps - 1) / 2 : 0},
                   padded ? in.maps : in.maps - maps + 1),
      context.input().levels);
}

std::unique_ptr<ClassifierLayer> make_batch_norm_layer(LayerContext& context) {
  return std::make_unique<BatchNormLayer>(context);
}

std::unique_ptr<ClassifierLayer> make_residual_block_layer(LayerContext& context) {
  Settings& settings = context.settings();
  const ImageShape in = image_shape_of(context.input());
  const int filters = settings.take("filters", in.maps);
  if (filters < in.maps) fail("filters is {}, but the shortcut has {} maps", filters, in.maps);
  return std::make_unique<ResidualBlockLayer>(
      context, in, filters, take_extent(settings, "size", {3, 3}),
      take_extent(settings, "stride", {1, 1}), BatchNormOptions(settings));
}

}  // namespace buna
