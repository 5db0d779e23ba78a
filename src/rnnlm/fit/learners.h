// How rnnlm-fit updates the network and the embedding. The constants were chosen on the default
// corpus's dev text.
#pragma once

#include "rnnlm/fit/fit_options.h"
#include "rnnlm/trainer.h"

namespace buna {

// For the mean gradient.
float fit_peak_rate(const FitOptions& options);

// Sets `core.optimizer` and `embedding`, and leaves the objective to the caller.
TrainerOptions fit_learners(const FitOptions& options, int minibatch_size);

}  // namespace buna
