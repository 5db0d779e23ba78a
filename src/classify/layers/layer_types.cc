#include <vector>

#include "classify/layers/image_layers.h"
#include "classify/layers/layer.h"
#include "io/fields.h"

namespace buna {

const LayerType& find_layer_type(std::string_view name) {
  static const std::vector<LayerType> kTypes = {
      // Vectors and sequences.

      // Images.
      {"convolution-layer", make_convolution_layer},
      {"image-pool-layer", make_image_pool_layer},
      {"batch-norm-layer", make_batch_norm_layer},
      {"residual-block-layer", make_residual_block_layer},
  };
  std::string names;
  for (const LayerType& type : kTypes) {
    if (type.name == name) return type;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", type.name);
  }
  fail("unknown layer {}; the layers are {}", in_quotes(name), names);
}

}  // namespace buna
