#include "nnet/layer_kind.h"

namespace buna {

#define BUNA_LAYER_KIND(name) std::shared_ptr<LayerKind> new_##name();
#include "nnet/layers/registry.def"
#undef BUNA_LAYER_KIND

std::vector<std::shared_ptr<LayerKind>> all_layer_kinds() {
  return {
#define BUNA_LAYER_KIND(name) new_##name(),
#include "nnet/layers/registry.def"
#undef BUNA_LAYER_KIND
  };
}

}  // namespace buna
