#include "nnet/layers/gru.h"

#include "nnet/config/xconfig_line.h"
#include "nnet/sequence_layer.h"

namespace buna {
namespace {

class GruLayer final : public SequenceLayer {
 public:
  explicit GruLayer(SequenceParts&& parts)
      : SequenceLayer(std::move(parts)), gates_(device_), products_(device_) {}

  void forward(const ForwardPass& pass) override {
    const int cells = output_.dim();
    op_ = {pass.shape.steps,
           pass.shape.sequences,
           recurrent_weights(pass, GruKind::kRecurrentWeights),
           gates_.resize(pass.shape.positions(), 3 * cells),
           products_.resize(pass.shape.positions(), 3 * cells),
           output_.with_history(1)};
    read_input(op_.gates);
    device_.run(
        Broadcast{tensors_[GruKind::kRecurrentWeights].values.col_range(cells, 1), op_.products});
    device_.run(op_);
  }

  void backward(const ForwardPass& pass, GradientObserver& observer) override {
    Backward op{op_};
    op.output_gradient = output_.gradient();
    device_.run(op);
    differentiate_input(pass, op.gates, observer);
    differentiate_weights(pass, GruKind::kRecurrentWeights,
                          earlier_.assign(output_.values(1), true), op.products, observer);
  }

 private:
  Gru op_;
  DeviceMatrix gates_, products_;
  Spliced earlier_;
};

}  // namespace

std::vector<Tensor> GruKind::configure(XconfigLine& line) {
  cell_dim = line.settings.require_dim("cell-dim");
  const Settings options = line.nested("ng-affine-options", "max-change=0.75",
                                       line.take_training_options(), "bias-stddev=0");
  std::vector<Tensor> tensors;
  tensors.push_back(line.affine(".W_x", options, line.input_dim, 3 * cell_dim));
  tensors.push_back(line.affine(".W_h", options, cell_dim, 3 * cell_dim));
  return tensors;
}

OptionFields GruKind::fields() const { return {{"cell-dim", &cell_dim, 1, Network::kMaxDim}}; }

LayerShape GruKind::shape(int /*input_dim*/) const {
  using Use = TensorForm::Use;
  return {
      cell_dim,
      {{Use::kInputWeights, 3 * cell_dim, 0, true}, {Use::kWeights, 3 * cell_dim, cell_dim, true}},
      /*delay=*/1,
      /*recurrent_dim=*/cell_dim};
}

std::unique_ptr<SequenceLayer> GruKind::for_sequences(SequenceParts&& parts) const {
  return std::make_unique<GruLayer>(std::move(parts));
}

void GruKind::step(TreeStep& states) const {
  const View products = states.scratch(states.input.rows, states.input.cols);
  states.multiply(kRecurrentWeights, states.earlier, products);
  states.device().run(GruCell{states.input, products, states.earlier, states.values});
}

std::shared_ptr<LayerKind> new_gru() { return std::make_shared<GruKind>(); }

}  // namespace buna
