// The layers for images; docs/images.md has their options.
#pragma once

#include <memory>

#include "classify/layers/classifier_layer.h"

namespace buna {

std::unique_ptr<ClassifierLayer> make_convolution_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_image_pool_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_batch_norm_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_residual_block_layer(LayerContext& context);

}  // namespace buna
