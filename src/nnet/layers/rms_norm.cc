#include "nnet/layers/rms_norm.h"

#include "matrix/device.h"

namespace buna {

void RmsNormKind::step(TreeStep& states) const {
  states.device().run(RmsNorm{states.values, states.elements(0).data, epsilon});
}

std::shared_ptr<LayerKind> new_rms_norm() { return std::make_shared<RmsNormKind>(); }

}  // namespace buna
