#include <algorithm>

#include "classify/layers/layer_makers.h"
#include "classify/layers/pooling.h"
#include "classify/layers/sparse_map.h"

namespace buna {
namespace {

// Makes one row of each innermost sequence. An empty one gives zeros.
class SequencePoolLayer final : public ClassifierLayer {
 public:
  SequencePoolLayer(LayerContext& context, Pooling pooling)
      : device_(context.device()),
        pooling_(pooling),
        shape_(pooled_shape(context.input())),
        map_(device_),
        starts_(device_),
        winners_(device_) {}

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& /*pass*/, const Value& input, Value& output) override {
    const std::vector<int32_t>& starts = input.layout.innermost();
    const View out = output.begin(static_cast<int>(starts.size()) - 1);
    output.layout = input.layout.degraded();
    if (pooling_ == Pooling::kMax) {
      starts_.upload(starts);
      winners_.resize(out.size());
      device_.run(MaxPool{input.values(), starts_.data(), out, winners_.data()});
    } else {
      list_terms(starts);
      map_.apply(input.values(), out);
    }
  }

  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    const auto [share, beta] = input.gradient_share();
    if (pooling_ != Pooling::kMax) return map_.apply_transposed(output.gradient(), share, beta);
    device_.run(MaxPoolGradient{output.gradient(), winners_.data(), share, beta});
  }

 private:
  void list_terms(const std::vector<int32_t>& starts) {
    SparseMatrix& matrix = map_.begin();
    for (size_t s = 0; s + 1 < starts.size(); ++s) {
      int begin = starts[s], end = starts[s + 1];
      if (pooling_ == Pooling::kFirst) end = std::min(end, begin + 1);
      if (pooling_ == Pooling::kLast) begin = std::max(begin, end - 1);
      const float weight = pooling_weight(pooling_, end - begin);
      for (int r = begin; r < end; ++r) matrix.add(r, weight);
      matrix.end_row();
    }
    map_.upload();
  }

  Device& device_;
  Pooling pooling_;
  ValueShape shape_;
  SparseMap map_;
  DeviceArray<int32_t> starts_, winners_;
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_sequence_pool_layer(LayerContext& context) {
  return std::make_unique<SequencePoolLayer>(
      context, take_pooling(context.settings(), {"sum", "mean", "sqrt", "max", "first", "last"}));
}

}  // namespace buna
