// Training and evaluation on tables of examples: the jobs of rnnlm-train and rnnlm-compute-prob.
#pragma once

#include <string>

#include "io/options.h"
#include "rnnlm/training/trainer.h"

namespace buna {

// File names are Kaldi's extended ones.
struct ArchiveTrainingOptions {
  std::string read_rnnlm, write_rnnlm;
  std::string read_embedding, write_embedding;  // without the second, the embedding is fixed
  std::string read_word_features;
  std::string write_metrics;  // a plain path for an ObjectiveRecord, or empty
  bool binary = true;
  int64_t print_interval = 10;
  CoreTrainerOptions core;
  int backstitch_interval = 1;
  EmbeddingTrainerOptions embedding;
  float momentum = 0, embedding_rate = 0.01F;  // for the two learners

  // Under Kaldi's names.
  void add_to(Options& options);
  void check() const;
};

// One pass over the examples. Writes nothing if they cannot all be read, or if training diverges.
void train_on_archive(Device& device, const ArchiveTrainingOptions& options,
                      const std::string& examples_rspecifier);

struct ArchiveEvaluationOptions {
  std::string rnnlm, embedding;
  std::string write_metrics;  // as for training
  bool dropout_test_mode = true, batchnorm_test_mode = true;
  int64_t print_interval = 10;
};

// Logs the objective, and returns its mean.
double evaluate_archive(Device& device, const ArchiveEvaluationOptions& options,
                        const std::string& examples_rspecifier);

}  // namespace buna
