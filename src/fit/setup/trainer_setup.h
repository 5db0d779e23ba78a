// How rnnlm-fit turns its settings into a trainer.
#pragma once

#include "fit/setup/initial_model.h"
#include "fit/setup/preset.h"
#include "rnnlm/training/trainer.h"

namespace buna {

int fit_minibatch_size(const Recipe& recipe, int64_t epoch_tokens);

TrainerOptions fit_trainer_options(const FitOptions& options, const Recipe& recipe,
                                   const InitialModel& model, int minibatch_size);

// The network as it is trained: with its regularizers, without self-repair, and with a rate factor
// of zero for what is frozen. It has the same components. Refuses a --freeze that names nothing.
Network fit_training_network(Network network, const FitOptions& options, const Recipe& recipe);

}  // namespace buna
