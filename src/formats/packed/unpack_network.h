// From a packed network back to plain matrices, for training and for export.
#pragma once

#include "formats/packed/packed_model.h"

namespace buna {

// All that a layer reads: its input, and then the words that it has products of.
InputSpec whole_input(const PackedLayer& layer);
// The transform of whole_input(), for a layer that has one: a row for each output, with the bias
// last. The weights of `more` inputs go before the bias.
Matrix whole_affine(const PackedLayer& layer, const PackedWeights* more = nullptr);

// A network that can be trained, and that computes what `packed` does. A packed file keeps no
// names, so the layers are layer1, layer2, ..., and the last is output.
NetworkSpec unpack_network(const PackedNetwork& packed);

}  // namespace buna
