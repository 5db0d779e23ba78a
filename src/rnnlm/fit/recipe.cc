#include "rnnlm/fit/recipe.h"

#include <algorithm>

#include "nnet/training_dropout.h"
#include "rnnlm/fit/learners.h"

namespace buna {
namespace {

constexpr float kLogZPenalty = 0.25F;

}  // namespace

// A small text gets small minibatches, or its epochs would be too few steps to learn anything.
int fit_minibatch_size(const FitOptions& options, int64_t epoch_tokens) {
  if (options.minibatch_size > 0) return options.minibatch_size;
  return static_cast<int>(std::clamp<int64_t>(epoch_tokens / 50, 256, 2048));
}

TrainerOptions fit_trainer_options(const FitOptions& options, int minibatch_size) {
  TrainerOptions trainer = fit_learners(options, minibatch_size);
  trainer.core.objective = {Objective::kSoftmax, 0, kLogZPenalty};
  return trainer;
}

NetworkSpec fit_training_network(NetworkSpec network, const FitOptions& options) {
  for (LayerSpec& layer : network.layers) {
    if (auto* lstm = std::get_if<LstmSpec>(&layer.kind)) {
      for (SelfRepairSpec& repair : lstm->self_repair) repair.scale = 0;
    } else if (auto* plain = std::get_if<FeedForwardSpec>(&layer.kind);
               plain && plain->activation) {
      plain->activation->self_repair.scale = 0;
    }
  }
  if (options.dropout == 0) return network;
  return with_dropout(network, {DropoutMask::kPerElement, options.dropout, true});
}

}  // namespace buna
