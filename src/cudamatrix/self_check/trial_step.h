// A stand-in for a training step, with all that the fast paths act on: uploads, LSTMs with and
// without a projection, and natural gradient's updates.
#pragma once

#include "cudamatrix/self_check/operands.h"

namespace buna {

// A few steps of a tiny size, each with other inputs.
void run_small_steps(Operands& in);

// Seconds for a step of a size that people train.
double time_trial_step(Device& device);

}  // namespace buna
