// The classifiers' own layers; docs/classifiers.md and docs/images.md have their options.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "classify/layers/classifier_layer.h"
#include "nnet/config/descriptor.h"

namespace buna {

std::unique_ptr<ClassifierLayer> make_dense_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_embedding_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_sequence_convolution_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_sequence_pool_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_convolution_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_image_pool_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_batch_norm_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_residual_block_layer(LayerContext& context);
std::unique_ptr<ClassifierLayer> make_language_model_layer(LayerContext& context);

// What the network makes of the options that every line has.

// A descriptor's value. `sources` has the value of each of its terms, in order.
std::unique_ptr<ClassifierLayer> make_join(Device& device, const NamedInput& input,
                                           const std::vector<Value*>& sources);
// It works in place: its output must be its input.
std::unique_ptr<ClassifierLayer> make_activation(Device& device, const ValueShape& shape,
                                                 const std::string& name);
std::unique_ptr<ClassifierLayer> make_dropout(Device& device, const ValueShape& shape,
                                              float proportion, uint64_t seed);

// What several layers share.

// out = the row `bias` + beta * out, for every row.
inline void add_row(Device& device, ConstView bias, float beta, View out) {
  device.combine({bias.data, out.rows, out.cols, 0}, nullptr, 1, beta, out);
}

// The shape of `dim` numbers for each row of `input`.
inline ValueShape dense_shape(const ValueShape& input, int dim) {
  return {ValueShape::Kind::kDense, dim, input.levels};
}

}  // namespace buna
