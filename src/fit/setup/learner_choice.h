// How rnnlm-fit updates the network and the embedding. The constants were chosen on the default
// corpus's dev text.
#pragma once

#include <string>

#include "fit/budget.h"
#include "learn/options/learner_flags.h"

namespace buna {

struct TrainerOptions;

// What a recipe makes of the settings that the user did not give.
struct DefaultRates {
  double scale = 1;  // of every rate
  // For the Adam that trains the embedding beside Muon. A variance momentum of 0 is the usual one.
  double embedding_scale = 1, embedding_variance_momentum = 0;
};

struct FitLearners : LearnerFlags {
  FitLearners();

  bool natural_gradient = false;

  // The presets own --weight-decay.
  void add_to(Options& options);
  void check() const;
  // The learner, its rate, and the other flags that are not at their defaults.
  std::string flags() const;
  WarmUp warm_up() const;

  // As --learning-rate gives it, before the warm-up and the decay. See DefaultRates::scale.
  float peak_rate(const UpdateTime& time, double default_scale) const;
  // Sets all but the objective and the weight decay.
  TrainerOptions trainer_options(int minibatch_size, const DefaultRates& rates = {}) const;
};

}  // namespace buna
