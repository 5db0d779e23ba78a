// The models and minibatches that are timed and measured, on random text with Zipf's frequencies.
#pragma once

#include <string>
#include <vector>

#include "rnnlm/training/trainer.h"

namespace buna {

struct Workload {
  std::string xconfig;
  bool has_output_layer = true;  // or the last layer, which an xconfig must have, is left out
  int words = 10003;
  int features = 0, features_per_word = 0;  // 0 for a row of the table per word
  EmbeddingGradient gradient = EmbeddingGradient::kActiveRows;
  BatchShape shape{32, 128};
  int samples = 0, sample_group_size = 0;  // 0 for the full softmax
  TrainerOptions options;

  // Two plain LSTMs, a full softmax, norm clipping and AdamW.
  static Workload lstm(int dim);
  // Kaldi's Switchboard recipe, as rnnlm-train runs it: sampling, features and natural gradient.
  static Workload kaldi(int dim);
  // rnnlm-fit's recipe at dimension 512, with a feature for every word.
  static Workload large_vocabulary(int words);

  Network network() const;
  EmbeddingSpec embedding(int dim) const;
  std::vector<Example> examples(int count) const;
};

// Scores some sentences exactly, as rnnlm-fit does with its dev text.
void evaluate_exactly(Trainer& trainer);

}  // namespace buna
