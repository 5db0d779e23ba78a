#include "nnet/layer.h"

namespace buna {
namespace {

class DropoutLayer final : public Layer {
 public:
  DropoutLayer(LayerParts&& parts, const DropoutSpec& spec)
      : Layer(std::move(parts)), spec_(spec) {}

  void forward(const ForwardPass& pass) override {
    input_.copy_to(output_.values());
    apply(pass, output_.values());
  }

  void backward(const ForwardPass& pass, GradientObserver* /*observer*/) override {
    apply(pass, output_.gradient());
    input_.add_gradient(output_.gradient());
  }

 private:
  void apply(const ForwardPass& pass, View values) {
    if (pass.step) {
      device_.run(Dropout{values, values, pass.shape.sequences, spec_.mask, spec_.proportion,
                          spec_.inverted, pass.step, seed_, pass.shape.first_sequence,
                          pass.shape.other_sequences});
    } else if (!spec_.inverted) {
      device_.combine(values, nullptr, 1 - spec_.proportion, 0, values);
    }
  }

  DropoutSpec spec_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(LayerParts&& parts, DropoutSpec& spec) {
  return std::make_unique<DropoutLayer>(std::move(parts), spec);
}

}  // namespace buna
