#pragma once

#include "fit/setup/preset.h"
#include "matrix/device.h"
#include "nnet/network.h"

namespace buna {

// Throws Error, with the sizes, unless the device has room for what training and evaluation will
// add to the model. A run would otherwise find out at its first evaluation, which may be hours in.
// It reckons a little too low, so that what fits is never refused.
void check_training_memory(Device& device, const Network& network, const Recipe& recipe,
                           int64_t minibatch_words, int32_t vocab_size);

}  // namespace buna
