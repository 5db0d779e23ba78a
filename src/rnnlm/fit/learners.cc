#include "rnnlm/fit/learners.h"

#include "base/error.h"
#include "io/fields.h"
#include "rnnlm/trainer.h"

namespace buna {
namespace {

constexpr float kWeightDecay = 0.1F;

double peak_rate(LearnerKind kind) {
  switch (kind) {
    case LearnerKind::kSgd:
    case LearnerKind::kMomentum:
    case LearnerKind::kNesterov:
      return 8;
    case LearnerKind::kAdaGrad:
      return 0.05;
    case LearnerKind::kFsAdaGrad:
      return 0.001;
    case LearnerKind::kRmsProp:
      return 0.1;
    case LearnerKind::kAdaDelta:
      return 10;
    case LearnerKind::kAdamax:
      return 0.02;
    default:
      return 0.006;
  }
}

LearnerOptions network_defaults(LearnerKind kind) {
  LearnerOptions options = LearnerOptions::defaults(kind);
  options.rate = peak_rate(kind);
  return options;
}

// No momentum: a row is touched too seldom for its past gradients to tell anything.
LearnerOptions embedding_defaults(LearnerKind kind) {
  LearnerOptions options = network_defaults(kind);
  options.momentum = 0;
  return options;
}

}  // namespace

LearnerFlags default_fit_learners() {
  LearnerFlags flags;
  flags.all.learner = "muon";
  flags.max_gradient_norm = 0.25F;
  return flags;
}

void check_fit_learners(const LearnerFlags& flags) {
  OptimizerOptions options = flags.resolve(network_defaults);
  options.groups.push_back({"*", options.learner});
  for (const OptimizerOptions::Group& group : options.groups) {
    for (const Schedule::Piece& piece : group.learner.rate.pieces) {
      if (piece.value == 0) fail("--learning-rate cannot fall to 0; end the run with --epochs");
    }
  }
}

float fit_peak_rate(const LearnerFlags& flags, const UpdateTime& time) {
  const LearnerOptions options = flags.resolve(network_defaults).learner;
  return static_cast<float>(options.rate.at(time) * options.rate_factor);
}

TrainerOptions fit_learners(const LearnerFlags& flags, int minibatch_size) {
  TrainerOptions trainer;
  trainer.minibatch_samples = minibatch_size;
  trainer.backstitch_interval = flags.backstitch_interval;

  NetworkOptimizerOptions& network = trainer.core.optimizer;
  static_cast<OptimizerOptions&>(network) = flags.resolve(network_defaults);
  network.natural_gradient = false;
  network.component_max_change = false;
  network.l2_factor = 0;
  if (has_weight_decay(network.learner.kind)) network.weight_decay = kWeightDecay;

  LearnerFlags of_embedding = flags;
  of_embedding.all.momentum.clear();
  of_embedding.all.prune = 0;
  EmbeddingTrainerOptions& embedding = trainer.embedding.emplace();
  static_cast<OptimizerOptions&>(embedding) = of_embedding.resolve(embedding_defaults);
  embedding.natural_gradient = false;
  return trainer;
}

std::string learner_recipe(const LearnerFlags& flags) {
  const std::string rate = flags.all.learning_rate.empty() ? "0" : flags.all.learning_rate;
  const std::optional<float> number = parse_number<float>(rate);
  LearnerFlags named = default_fit_learners();
  named.all.learner = flags.all.learner;
  named.all.learning_rate = flags.all.learning_rate;
  return fmt::format("--learner={} --learning-rate={}{}", flags.all.learner,
                     number ? fmt::format("{}", *number) : rate, flags.differences_from(named));
}

}  // namespace buna
