#include "nnet/layers/perceptron.h"

#include "matrix/device.h"
#include "nnet/network.h"

namespace buna {

OptionFields PerceptronKind::fields() const {
  return {{"hidden-dim", &hidden_dim, 1, Network::kMaxDim}, {"gelu", &gelu}, {"gated", &gated}};
}

LayerShape PerceptronKind::shape(int input_dim) const {
  return {input_dim,
          {{TensorForm::Use::kInputWeights, (gated ? 2 : 1) * hidden_dim, 0, true},
           {TensorForm::Use::kWeights, input_dim, hidden_dim, true}}};
}

void PerceptronKind::step(TreeStep& states) const {
  SelfGate op{states.input.col_range(0, hidden_dim),
              states.input.col_range(hidden_dim, gated ? hidden_dim : 0),
              states.scratch(states.values.rows, hidden_dim)};
  if (gelu) {
    op.linear = 1.59576912F;  // 2 sqrt(2 / pi)
    op.cubic = 0.044715F * op.linear;
  }
  states.device().run(op);
  states.multiply(1, op.output, states.values);
}

std::shared_ptr<LayerKind> new_perceptron() { return std::make_shared<PerceptronKind>(); }

}  // namespace buna
