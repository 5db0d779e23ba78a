// Dropout that exists only in training, so that what is saved needs no such layer.
#pragma once

#include "nnet/network_spec.h"

namespace buna {

// The same components, in the same order, with `dropout` on the input of every layer that
// has any.
NetworkSpec with_dropout(const NetworkSpec& network, const DropoutSpec& dropout);

}  // namespace buna
