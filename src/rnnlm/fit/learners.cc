#include "rnnlm/fit/learners.h"

namespace buna {
namespace {

// Rates and the limit are for the mean gradient.
constexpr float kAdamRate = 0.006F, kSgdRate = 8;
constexpr float kMaxGradientNorm = 0.25F;
constexpr float kWeightDecay = 0.1F;

}  // namespace

float fit_peak_rate(const FitOptions& options) {
  if (options.learning_rate > 0) return options.learning_rate;
  return parse_learner(options.learner) == LearnerKind::kSgd ? kSgdRate : kAdamRate;
}

TrainerOptions fit_learners(const FitOptions& options, int minibatch_size) {
  const LearnerKind kind = parse_learner(options.learner);
  const bool sgd = kind == LearnerKind::kSgd;
  const auto words = static_cast<float>(minibatch_size);
  // The trainers' gradients are sums.
  const float rate = fit_peak_rate(options) / (sgd ? words : 1);
  const float max_gradient_norm = kMaxGradientNorm * words;

  TrainerOptions trainer;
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
  return trainer;
}

}  // namespace buna
