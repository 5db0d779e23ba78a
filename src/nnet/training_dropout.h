// Dropout, which a network has only in training. The copies have the same components, in the same
// order, so their parameters can be copied back.
#pragma once

#include "nnet/network_spec.h"

namespace buna {

// `network` with a dropout layer before every layer that has weights.
NetworkSpec with_dropout(const NetworkSpec& network, const DropoutSpec& dropout);

// `network` with one dropout layer, which all that read the input read instead.
NetworkSpec with_input_dropout(const NetworkSpec& network, const DropoutSpec& dropout);

// Makes Kaldi and Vosk score with `network` as Buna does: with nothing dropped.
void set_test_mode(NetworkSpec& network);

}  // namespace buna
