#include "fit/setup/trainer_setup.h"

#include <algorithm>

#include "base/error.h"
#include "fit/setup/learner_choice.h"
#include "io/fields.h"
#include "nnet/layers/dropout.h"

namespace buna {
namespace {

constexpr float kLogZPenalty = 0.25F;

std::vector<std::string_view> frozen_parts(const FitOptions& options) {
  if (options.freeze.empty()) return {};
  std::vector<std::string_view> patterns = split_at(options.freeze, ',');
  for (std::string_view& pattern : patterns) pattern = trim(pattern);
  return patterns;
}

bool embedding_is_frozen(const FitOptions& options) {
  const std::vector<std::string_view> patterns = frozen_parts(options);
  return std::any_of(patterns.begin(), patterns.end(), [](std::string_view pattern) {
    return matches_pattern(pattern, "embedding");
  });
}

// The same layer, in the form that stays right when the schedule scales its proportion.
void invert(const DropoutKind& dropout, Layer& layer) {
  for_each_term(layer.input, [&](Term& term) { term.scale *= dropout.scale(); });
  layer.kind = std::make_shared<DropoutKind>(dropout.mask, dropout.proportion, true);
}

// A component's name is its layer's, a dot, and a rest that may have dots too.
void freeze(Network& network, const FitOptions& options) {
  const std::vector<Tensor*> components = network.tensors();
  for (const std::string_view pattern : frozen_parts(options)) {
    bool found = matches_pattern(pattern, "embedding");
    std::string parts = "embedding, network";
    for (Tensor* component : components) {
      const std::string& name = component->name;
      parts += ", " + name;
      if (pattern == "network" || matches_pattern(pattern, name) ||
          matches_pattern(std::string(pattern) + ".*", name)) {
        component->learning_rate_factor = component->learning_rate = 0;
        found = true;
      }
    }
    if (!found) fail("--freeze: the model has no part {}; it has {}", in_quotes(pattern), parts);
  }
}

}  // namespace

// A small text gets small minibatches, or its epochs would be too few steps to learn anything.
int fit_minibatch_size(const Recipe& recipe, int64_t epoch_tokens) {
  if (recipe.minibatch_size > 0) return recipe.minibatch_size;
  return static_cast<int>(std::clamp<int64_t>(epoch_tokens / 50, 256, 2048));
}

TrainerOptions fit_trainer_options(const FitOptions& options, const Recipe& recipe,
                                   const InitialModel& model, int minibatch_size) {
  TrainerOptions trainer = options.learners.trainer_options(
      minibatch_size,
      {recipe.default_rate_scale, recipe.embedding_rate_scale, recipe.embedding_variance_momentum});
  trainer.self_repair = false;
  trainer.core.objective = {Objective::kSoftmax, 0, kLogZPenalty};
  // A preset's decay is only for the learners that have one. The user's is refused with others.
  OptimizerOptions& network = trainer.core.optimizer;
  const auto decays = [&](const std::string& name) {
    return has_weight_decay(network.learner_for(name).kind);
  };
  const std::vector<const Tensor*> components = model.network.parameters();
  const bool any_decays = std::any_of(components.begin(), components.end(),
                                      [&](const Tensor* c) { return decays(c->name); });
  network.weight_decay = any_decays || options.weight_decay ? recipe.weight_decay : 0;
  if (embedding_is_frozen(options)) trainer.embedding.reset();
  if (trainer.embedding) {
    if (decays(kEmbeddingParameter) || options.embedding_decay) {
      trainer.embedding->weight_decay = recipe.embedding_decay;
    }
    trainer.embedding->fixed_columns = model.has_constant_column ? kFixedEmbeddingColumns : 0;
  }
  return trainer;
}

Network fit_training_network(Network network, const FitOptions& options, const Recipe& recipe) {
  network.ngrams = {};  // they are trained with the embedding
  freeze(network, options);
  RecurrentRegularizers* last = nullptr;
  for (Layer& layer : network.layers) {
    layer.kaldi_test_mode = false;
    if (const auto* dropout = layer.as<DropoutKind>()) invert(*dropout, layer);
    if (!network.shape(layer).is_recurrent()) continue;
    last = &layer.regularizers;
    last->weight_dropout = recipe.weight_dropout;
  }
  if (last) {
    last->activation_penalty = recipe.activation_penalty;
    last->temporal_penalty = recipe.temporal_penalty;
  } else if (options.weight_dropout > 0 || options.activation_penalty > 0 ||
             options.temporal_penalty > 0) {
    fail(
        "weight dropout and the activation penalties need a network with an LSTM or another "
        "recurrent layer");
  }
  if (recipe.dropout > 0) {
    network = with_dropout(std::move(network),
                           DropoutKind(DropoutMask::kPerElement, recipe.dropout, true));
  }
  if (recipe.sequence_dropout > 0) {
    network = with_dropout(std::move(network),
                           DropoutKind(DropoutMask::kPerSequence, recipe.sequence_dropout, true));
  }
  if (recipe.word_dropout > 0) {
    network = with_input_dropout(std::move(network),
                                 DropoutKind(DropoutMask::kPerFrame, recipe.word_dropout, true));
  }
  return network;
}

}  // namespace buna
