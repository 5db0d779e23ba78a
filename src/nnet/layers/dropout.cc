#include "nnet/layers/dropout.h"

#include "nnet/config/xconfig_line.h"
#include "nnet/sequence_layer.h"

namespace buna {
namespace {

class DropoutLayer final : public SequenceLayer {
 public:
  DropoutLayer(SequenceParts&& parts, const DropoutKind& kind)
      : SequenceLayer(std::move(parts)), kind_(kind) {}

  void forward(const ForwardPass& pass) override {
    read_input(output_.values());
    apply(pass, output_.values());
  }

  void backward(const ForwardPass& pass, GradientObserver& observer) override {
    apply(pass, output_.gradient());
    differentiate_input(pass, output_.gradient(), observer);
  }

 private:
  void apply(const ForwardPass& pass, View values) {
    if (pass.step) {
      device_.run(Dropout{values, values, pass.shape.sequences, kind_.mask, kind_.proportion,
                          kind_.inverted, pass.step, seed_, pass.shape.first_sequence,
                          pass.shape.other_sequences});
    } else if (!kind_.inverted) {
      device_.combine(values, nullptr, kind_.scale(), 0, values);
    }
  }

  const DropoutKind& kind_;
};

}  // namespace

std::vector<Tensor> DropoutKind::configure(XconfigLine& line) {
  proportion = line.settings.take("dropout-proportion", proportion);
  const bool per_dim = line.settings.take("dropout-per-dim", false);
  const bool per_frame = line.settings.take("dropout-per-frame", false);
  inverted = line.settings.take("dropout-inverted", per_dim);
  if (per_dim && (per_frame || !inverted)) {
    fail("dropout-per-dim=true is always inverted, and never per frame");
  }
  if (per_dim) mask = DropoutMask::kPerSequence;
  if (per_frame) mask = DropoutMask::kPerFrame;
  return {};
}

OptionFields DropoutKind::fields() const {
  return {{"mask", &mask}, {"dropout-proportion", &proportion, 0, 1}, {"inverted", &inverted}};
}

LayerShape DropoutKind::shape(int input_dim) const {
  if (proportion == 1) fail("dropout-proportion must be less than 1");
  return {input_dim};
}

std::unique_ptr<SequenceLayer> DropoutKind::for_sequences(SequenceParts&& parts) const {
  return std::make_unique<DropoutLayer>(std::move(parts), *this);
}

void DropoutKind::step(TreeStep& states) const {
  if (!inverted) states.device().combine(states.input, nullptr, scale(), 0, states.values);
}

std::shared_ptr<LayerKind> new_dropout() { return std::make_shared<DropoutKind>(); }

Network with_dropout(Network network, const DropoutKind& dropout) {
  for (int i = static_cast<int>(network.layers.size()) - 1; i >= 0; --i) {
    if (!network.shape(network.layers[i]).weighs_input()) continue;
    network.insert(
        i, {"training-dropout", network.layers[i].input, std::make_shared<DropoutKind>(dropout)});
    network.layers[i + 1].input = {{Term{i}}};
  }
  return network;
}

Network with_input_dropout(Network network, const DropoutKind& dropout) {
  network.insert(0, {"training-dropout", {{Term{}}}, std::make_shared<DropoutKind>(dropout)}, true);
  return network;
}

}  // namespace buna
