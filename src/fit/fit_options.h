#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fit/setup/learner_choice.h"
#include "io/options.h"
#include "text/words/vocabulary.h"

namespace buna {

struct FitOptions {
  std::vector<std::string> texts;
  std::string directory;
  std::vector<std::string> settings;  // as they were typed, for the record

  std::string dev, words, subwords, weights;
  std::string preset = "auto", xconfig, init, freeze;
  VocabularyLimits vocabulary;
  bool prose = false, characters = false, reverse = false, running_text = false;
  bool kaldi_compatible = true;

  double epochs = 0, time_limit = 0;  // 0 is unset
  bool resume = false;
  double first_model_seconds = 40;  // of training, in a run that is not yet half over

  int threads = 0;  // for the work beside the device's; 0 is the default
  uint64_t seed = 0;
  FitLearners learners;
  int32_t max_rollbacks = 8;
  int32_t async_count = 0;  // 0 keeps several ranks in step
  bool async_in_order = false;

  // The preset supplies those that are unset.
  std::optional<int32_t> minibatch_size, num_samples;
  std::optional<float> dropout, sequence_dropout, word_dropout, weight_dropout, dropout_epochs;
  std::optional<float> activation_penalty, temporal_penalty, weight_decay, embedding_decay, average;
  std::optional<float> rehearse;

  void add_to(Options& options);
  // After `options` has parsed the command line.
  void check(const Options& options) const;
  // One for each text, or none. Throws Error if they are not that.
  std::vector<double> text_weights() const;
  // The options besides the Recipe's that a resumed run must share with the first.
  std::string flags() const;
};

}  // namespace buna
