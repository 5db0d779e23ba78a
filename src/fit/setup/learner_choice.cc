#include "fit/setup/learner_choice.h"

#include <algorithm>

#include "base/error.h"
#include "io/fields.h"
#include "rnnlm/training/trainer.h"

namespace buna {
namespace {

double default_rate(LearnerKind kind) {
  switch (kind) {
    case LearnerKind::kSgd:
      return 8;
    case LearnerKind::kMomentum:
    case LearnerKind::kNesterov:
      return 16;
    case LearnerKind::kAdaGrad:
      return 0.04;
    case LearnerKind::kFsAdaGrad:
      return 0.003;
    case LearnerKind::kRmsProp:
      return 0.5;
    case LearnerKind::kAdaDelta:
      return 10;
    case LearnerKind::kAdamax:
      return 0.02;
    case LearnerKind::kAdam:
    case LearnerKind::kAdamW:
    case LearnerKind::kMuon:
      return 0.006;
  }
  assertion_failed("every learner has a rate", __FILE_NAME__, __LINE__);
}

bool follows_gradient_size(LearnerKind kind) {
  return kind == LearnerKind::kSgd || kind == LearnerKind::kMomentum ||
         kind == LearnerKind::kNesterov;
}

LearnerFlags::Defaults network_defaults(double scale = 1) {
  return [scale](LearnerKind kind) {
    LearnerOptions options = LearnerOptions::defaults(kind);
    // The other learners' defaults are near the most that they bear.
    options.rate = default_rate(kind) * (kind == LearnerKind::kMuon ? scale : std::min(scale, 1.0));
    return options;
  };
}

// No momentum: a row is touched too seldom for its past gradients to tell anything.
LearnerFlags::Defaults embedding_defaults(const DefaultRates& rates) {
  return [rates, scale = rates.scale](LearnerKind kind) {
    LearnerOptions options = network_defaults(scale)(kind);
    options.momentum = 0;
    if (kind == LearnerKind::kMuon) {
      options.rate = default_rate(kind) * scale * rates.embedding_scale;
      if (rates.embedding_variance_momentum > 0)
        options.variance_momentum = rates.embedding_variance_momentum;
    }
    // Features that most words share have gradients far larger than the network's.
    if (follows_gradient_size(kind)) options.rate = default_rate(kind) * std::min(scale, 1.0) / 8;
    return options;
  };
}

}  // namespace

FitLearners::FitLearners() {
  all.learner = "muon";
  max_gradient_norm = 0.25F;
}

void FitLearners::add_to(Options& options) {
  add_all_but_weight_decay(options);
  options.add("natural-gradient", &natural_gradient,
              "Precondition the gradients, as Kaldi does, before the learner sees them");
}

void FitLearners::check() const {
  LearnerFlags::check(network_defaults());
  OptimizerOptions options = resolve(network_defaults());
  options.groups.push_back({"*", options.learner});
  for (const OptimizerOptions::Group& group : options.groups) {
    for (const Schedule::Piece& piece : group.learner.rate.pieces) {
      if (piece.value == 0) fail("--learning-rate cannot fall to 0; end the run with --epochs");
    }
  }
}

std::string FitLearners::flags() const {
  const std::string rate = all.has_rate() ? all.learning_rate : "0";
  const std::optional<float> number = parse_number<float>(rate);
  FitLearners named;
  named.all.learner = all.learner;
  named.all.learning_rate = all.learning_rate;
  return fmt::format("--learner={} --learning-rate={}{}{}", all.learner,
                     number ? fmt::format("{}", *number) : rate, differences_from(named),
                     natural_gradient ? " --natural-gradient=true" : "");
}

WarmUp FitLearners::warm_up() const {
  const LearnerKind kind = resolve(network_defaults()).learner.kind;
  const bool starts_hard = kind == LearnerKind::kAdaGrad || kind == LearnerKind::kRmsProp;
  return starts_hard || follows_gradient_size(kind) ? WarmUp::kWhole : WarmUp::kFitsBudget;
}

float FitLearners::peak_rate(const UpdateTime& time, double default_scale) const {
  const LearnerOptions options = resolve(network_defaults(default_scale)).learner;
  return static_cast<float>(options.rate.at(time) * options.rate_factor);
}

TrainerOptions FitLearners::trainer_options(int minibatch_size, const DefaultRates& rates) const {
  TrainerOptions trainer;
  trainer.minibatch_samples = minibatch_size;
  trainer.backstitch_interval = backstitch_interval;

  NetworkOptimizerOptions& network = trainer.core.optimizer;
  static_cast<OptimizerOptions&>(network) = resolve(network_defaults(rates.scale));
  network.natural_gradient = natural_gradient;
  network.component_max_change = false;
  network.l2_factor = 0;

  FitLearners of_embedding = *this;
  of_embedding.all.momentum.clear();
  of_embedding.all.prune = 0;
  EmbeddingTrainerOptions& embedding = trainer.embedding.emplace();
  static_cast<OptimizerOptions&>(embedding) = of_embedding.resolve(embedding_defaults(rates));
  embedding.natural_gradient = natural_gradient;
  return trainer;
}

}  // namespace buna
