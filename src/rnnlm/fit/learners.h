// How rnnlm-fit updates the network and the embedding. The constants were chosen on the default
// corpus's dev text.
#pragma once

#include <string>

#include "learn/learner_flags.h"

namespace buna {

struct TrainerOptions;

LearnerFlags default_fit_learners();

// Throws Error for flags that are out of range.
void check_fit_learners(const LearnerFlags& flags);

// As --learning-rate gives it, before the warm-up and the decay.
float fit_peak_rate(const LearnerFlags& flags, const UpdateTime& time);

// Sets all but the objective.
TrainerOptions fit_learners(const LearnerFlags& flags, int minibatch_size);

// The learner, its rate, and the other flags that are not at their defaults.
std::string learner_recipe(const LearnerFlags& flags);

}  // namespace buna
