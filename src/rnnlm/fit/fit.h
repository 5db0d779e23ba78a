#pragma once

#include "matrix/device.h"
#include "rnnlm/fit/fit_options.h"

namespace buna {

// Raw text to a finished model directory. Throws Error if training diverges or is told to stop; the
// directory then keeps its best model and a checkpoint.
void fit(Device& device, const FitOptions& options);

}  // namespace buna
