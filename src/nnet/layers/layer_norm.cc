#include "nnet/layers/layer_norm.h"

#include <algorithm>

#include "nnet/config/xconfig_line.h"
#include "nnet/sequence_layer.h"

namespace buna {
namespace {

class LayerNormLayer final : public SequenceLayer {
 public:
  LayerNormLayer(SequenceParts&& parts, float epsilon)
      : SequenceLayer(std::move(parts)),
        epsilon_(epsilon),
        normalized_(device_),
        row_scales_(device_) {}

  void forward(const ForwardPass& pass) override {
    read_input(normalized_.resize(pass.shape.positions(), output_.dim()));
    row_scales_.resize(pass.shape.positions());
    device_.run(operation());
  }

  void backward(const ForwardPass& pass, GradientObserver& observer) override {
    Backward op{operation()};
    op.gradient = output_.gradient();
    const Parameters::Stack& own = tensors_.front();
    device_.run(
        ColumnSums{Summand::kProduct, op.gradient, own.gradient.row_range(0, 1), op.values});
    device_.run(ColumnSums{Summand::kValue, op.gradient, own.gradient.row_range(1, 1)});
    observer.gradient_ready(own.first_group, {}, {});
    device_.run(op);
    differentiate_input(pass, op.gradient, observer);
  }

 private:
  LayerNorm operation() const {
    return {tensors_.front().values, epsilon_, normalized_.view(), output_.values(),
            row_scales_.data()};
  }

  float epsilon_;
  DeviceMatrix normalized_;
  DeviceArray<float> row_scales_;
};

}  // namespace

std::vector<Tensor> LayerNormKind::configure(XconfigLine& line) {
  epsilon = line.settings.take("epsilon", epsilon);
  line.settings.add_defaults(Settings("max-change=0.75"));
  Tensor tensor = new_zeros(line.settings, 2, line.input_dim);
  std::fill_n(tensor.values.row(0), line.input_dim, 1.F);
  return {line.named("", std::move(tensor), Settings())};
}

std::unique_ptr<SequenceLayer> LayerNormKind::for_sequences(SequenceParts&& parts) const {
  return std::make_unique<LayerNormLayer>(std::move(parts), epsilon);
}

void LayerNormKind::step(TreeStep& states) const {
  states.device().run(LayerNorm{states.elements(0), epsilon, states.input, states.values});
}

std::shared_ptr<LayerKind> new_layer_norm() { return std::make_shared<LayerNormKind>(); }

}  // namespace buna
