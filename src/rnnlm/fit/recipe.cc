#include "rnnlm/fit/recipe.h"

#include <algorithm>

#include "nnet/training_dropout.h"
#include "rnnlm/fit/initial_model.h"

namespace buna {
namespace {

// Rates and the limit are for the mean gradient.
constexpr float kAdamRate = 0.006F, kSgdRate = 8;
constexpr float kMaxGradientNorm = 0.25F;
constexpr float kWeightDecay = 0.1F;
constexpr float kLogZPenalty = 0.25F;

}  // namespace

// A small text gets small minibatches, or its epochs would be too few steps to learn anything.
int fit_minibatch_size(const FitOptions& options, int64_t epoch_tokens) {
  if (options.minibatch_size > 0) return options.minibatch_size;
  return static_cast<int>(std::clamp<int64_t>(epoch_tokens / 50, 256, 2048));
}

TrainerOptions fit_trainer_options(const FitOptions& options, int minibatch_size) {
  const LearnerKind kind = parse_learner(options.learner);
  const bool sgd = kind == LearnerKind::kSgd;
  const auto words = static_cast<float>(minibatch_size);
  // The trainers' gradients are sums.
  const float rate = (options.learning_rate > 0 ? options.learning_rate
                      : sgd                     ? kSgdRate
                                                : kAdamRate) /
                     (sgd ? words : 1);
  const float max_gradient_norm = kMaxGradientNorm * words;

  TrainerOptions trainer;
  trainer.core.objective = {Objective::kSoftmax, 0, kLogZPenalty};
  NetworkOptimizerOptions& network = trainer.core.optimizer;
  network.learner = {kind, rate, sgd ? 0 : 0.9F};
  network.natural_gradient = false;
  network.component_max_change = false;
  network.max_change = 0;
  network.max_gradient_norm = max_gradient_norm;
  network.l2_factor = 0;
  network.weight_decay = sgd ? 0 : kWeightDecay;

  EmbeddingTrainerOptions& embedding = trainer.embedding.emplace();
  // No momentum: a row is touched too seldom for its past gradients to tell anything.
  embedding.learner = {kind, rate};
  embedding.natural_gradient = false;
  embedding.max_change = 0;
  embedding.max_gradient_norm = max_gradient_norm;
  embedding.fixed_columns = kFixedEmbeddingColumns;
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
