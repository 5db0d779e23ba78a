// The settings of rnnlm-fit that go together, and the presets that supply them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fit/fit_options.h"

namespace buna {

// See FitOptions for the meanings. The defaults are for a user's own network. Checkpoints of
// version 1 have them too, without saying so, so they must not change.
struct Recipe {
  std::string xconfig =
      "input dim=256 name=input\n"
      "fast-lstm-layer name=lstm1 cell-dim=256 clipping-threshold=0 zeroing-threshold=0\n"
      "output-layer name=output include-log-softmax=false dim=256\n";
  int32_t minibatch_size = 0, num_samples = 768;
  float dropout = 0.3F, sequence_dropout = 0, word_dropout = 0, weight_dropout = 0;
  float dropout_epochs = 3;
  float activation_penalty = 0, temporal_penalty = 0;
  float weight_decay = 0.1F, embedding_decay = 0;
  float average = 0;
  float rehearse = 0;
  int32_t rehearsed_tokens = 0;  // see rehearsal.h
  float default_rate_scale = 1;  // times the learner's default rate
  float embedding_rate_scale = 1, embedding_variance_momentum = 0;  // see DefaultRates
  int32_t text_version = 1;  // see CorpusOptions; a new run has the latest

  // Takes the settings that the user gave, apart from the xconfig.
  void override_with(const FitOptions& options);

  // All but the xconfig, as `--name=value` fields.
  std::string flags() const;
  // Sets those that `text` names. Throws Error if it is not in that form.
  void read_flags(std::string_view text);
};

// What a preset's settings go by.
struct JobSize {
  int64_t epoch_tokens = 0;
  int32_t vocab_size = 0;
  double speed = 0;  // Device::nominal_speed()
};

// Sets the full softmax where it is cheap.
void use_full_softmax_if_cheap(int dim, const JobSize& job, Recipe* recipe);
// A network needs more passes to learn a longer text by heart. So its dropout can come later, and
// its rate can fall further before averaging begins, by a factor of at most `most_ease`.
void ease_for_long_text(int64_t epoch_tokens, float most_ease, Recipe* recipe);

// Throws Error unless `name` is auto, small, medium or large.
void check_preset_name(std::string_view name);
Recipe preset_recipe(std::string_view name, const JobSize& job);
// For going on from a trained model.
Recipe adaptation_recipe(bool from_fit);

}  // namespace buna
