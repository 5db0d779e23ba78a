// How rnnlm-fit updates the network and the embedding. The constants were chosen on the default
// corpus's dev text.
#pragma once

#include <string>

#include "fit/budget.h"
#include "learn/options/learner_flags.h"

namespace buna {

struct TrainerOptions;

struct FitLearners : LearnerFlags {
  FitLearners();

  bool natural_gradient = false;

  // The presets own --weight-decay.
  void add_to(Options& options);
  void check() const;
  // The learner, its rate, and the other flags that are not at their defaults.
  std::string flags() const;
  WarmUp warm_up() const;

  // In these two, `default_scale` multiplies the rates that the user did not give.
  // As --learning-rate gives it, before the warm-up and the decay.
  float peak_rate(const UpdateTime& time, double default_scale) const;
  // Sets all but the objective and the weight decay.
  TrainerOptions trainer_options(int minibatch_size, double default_scale = 1) const;
};

}  // namespace buna
