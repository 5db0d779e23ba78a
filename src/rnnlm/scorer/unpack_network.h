#pragma once

#include "rnnlm/scorer/packed_model.h"

namespace buna {

// A network that can be trained, and that computes what `packed` does. A packed file keeps no
// names, so the layers are layer1, layer2, ..., and the last is output.
NetworkSpec unpack_network(const PackedNetwork& packed);

}  // namespace buna
