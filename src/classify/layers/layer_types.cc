#include <vector>

#include "classify/layers/classifier_layer.h"
#include "classify/layers/layer_makers.h"
#include "io/fields.h"
#include "nnet/config/xconfig.h"

namespace buna {

LayerType find_layer_type(std::string_view name) {
  static const std::vector<LayerType> kTypes = {
      // Vectors and sequences.
      {"dense-layer", make_dense_layer, true},
      {"output-layer", make_dense_layer, true},
      {"embedding-layer", make_embedding_layer, true},
      {"sequence-convolution-layer", make_sequence_convolution_layer, true},
      {"sequence-pool-layer", make_sequence_pool_layer},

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
  if (is_xconfig_layer(name)) return {name, make_language_model_layer};
  fail("unknown layer {}; the layers are {}, and those of docs/networks.md", in_quotes(name),
       names);
}

}  // namespace buna
