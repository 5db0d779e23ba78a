// Dropout, which a network has only in training. The copies have the same tensors, in the same
// order, so their parameters can be copied back.
#pragma once

#include "nnet/layers/dropout.h"
#include "nnet/network.h"

namespace buna {

// `network` with a dropout layer before every layer that has weights.
Network with_dropout(Network network, const DropoutKind& dropout);

// `network` with one dropout layer, which all that read the input read instead.
Network with_input_dropout(Network network, const DropoutKind& dropout);

}  // namespace buna
