// How rnnlm-fit sets up the trainers. The constants were chosen on the default corpus's dev text.
#pragma once

#include "rnnlm/fit/fit_options.h"
#include "rnnlm/trainer.h"

namespace buna {

int fit_minibatch_size(const FitOptions& options, int64_t epoch_tokens);

TrainerOptions fit_trainer_options(const FitOptions& options, int minibatch_size);

// The network as it is trained: with dropout and without self-repair. It has the same components.
NetworkSpec fit_training_network(NetworkSpec network, const FitOptions& options);

}  // namespace buna
