#include "nnet/layers/positions.h"

#include "matrix/device.h"

namespace buna {

LayerShape PositionsKind::shape(int input_dim) const {
  LayerShape shape{input_dim, {{TensorForm::Use::kElements, context, input_dim}}};
  shape.context = context;
  return shape;
}

void PositionsKind::step(TreeStep& states) const {
  states.device().combine(states.elements(0), states.lineages.positions, 1, 1, states.values);
}

std::shared_ptr<LayerKind> new_positions() { return std::make_shared<PositionsKind>(); }

}  // namespace buna
