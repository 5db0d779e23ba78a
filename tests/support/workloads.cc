#include "support/workloads.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "fit/setup/trainer_setup.h"
#include "nnet/config/initialize.h"
#include "nnet/config/xconfig.h"
#include "rnnlm/examples/sampler.h"
#include "rnnlm/training/sequence_scorer.h"

namespace buna {
namespace {

// From 1 to limit - 1, with a probability of about 1 / id.
int32_t zipf(int limit, Random& random) {
  return std::min(static_cast<int32_t>(std::pow(limit, random.uniform())), limit - 1);
}

TrainerOptions fit_recipe(const char* learner, BatchShape shape) {
  FitLearners learners;
  learners.all.learner = learner;
  TrainerOptions options = learners.trainer_options(shape.positions());
  options.core.optimizer.weight_decay = Recipe().weight_decay;
  options.core.objective = {Objective::kSoftmax, 0, 0.25F};
  return options;
}

}  // namespace

Workload Workload::lstm(int dim) {
  Workload workload;
  workload.xconfig = fmt::format(
      "input dim={0} name=input\n"
      "fast-lstm-layer name=lstm1 cell-dim={0} clipping-threshold=0 zeroing-threshold=0\n"
      "fast-lstm-layer name=lstm2 cell-dim={0} clipping-threshold=0 zeroing-threshold=0\n"
      "output-layer name=output include-log-softmax=false dim={0}\n",
      dim);
  workload.has_output_layer = false;
  workload.options = fit_recipe("adamw", workload.shape);
  workload.options.embedding->learner.momentum = 0.9F;
  return workload;
}

Workload Workload::kaldi(int dim) {
  Workload workload;
  workload.xconfig = fmt::format(
      "input dim={0} name=input\n"
      "relu-renorm-layer name=tdnn1 dim={0} input=Append(0, IfDefined(-1))\n"
      "fast-lstmp-layer name=lstm1 cell-dim={0} recurrent-projection-dim={1}\n"
      "relu-renorm-layer name=tdnn2 dim={0} input=Append(0, IfDefined(-3))\n"
      "fast-lstmp-layer name=lstm2 cell-dim={0} recurrent-projection-dim={1}\n"
      "relu-renorm-layer name=tdnn3 dim={0} input=Append(0, IfDefined(-3))\n"
      "output-layer name=output include-log-softmax=false dim={0}\n",
      dim, dim / 4);
  workload.features = 7283;
  workload.features_per_word = 18;
  workload.gradient = EmbeddingGradient::kAllFeatures;
  workload.samples = 512;
  workload.sample_group_size = 2;
  workload.options.core.optimizer.max_change = 0.5F;
  EmbeddingTrainerOptions& embedding = workload.options.embedding.emplace();
  embedding.learner.rate = 1e-4F;
  embedding.l2_regularize = 0.005F;
  embedding.max_change = 0.5F;
  return workload;
}

Workload Workload::large_vocabulary(int words) {
  Workload workload = lstm(512);
  workload.words = workload.features = words;
  workload.features_per_word = 18;
  workload.samples = workload.shape.positions() + 768;
  workload.sample_group_size = workload.shape.steps;
  workload.options = fit_recipe("muon", workload.shape);
  return workload;
}

Network Workload::network() const {
  Network spec = parse_xconfig(xconfig, "the workload", 1);
  if (!has_output_layer) {
    spec.output = spec.layers.back().input;
    spec.layers.pop_back();
  }
  if (options.core.optimizer.natural_gradient) return spec;
  Recipe without_dropout;
  without_dropout.dropout = 0;
  return fit_training_network(std::move(spec), {}, without_dropout);
}

EmbeddingSpec Workload::embedding(int dim) const {
  Random random(2);
  EmbeddingSpec spec{Matrix(features > 0 ? features : words, dim), {}};
  // Repeating a few rows keeps a large table quick to make.
  const Matrix rows = new_word_embedding(1009, dim, random);
  for (int r = 0; r < spec.table.rows(); ++r)
    std::copy_n(rows.row(r % rows.rows()), dim, spec.table.row(r));
  if (features == 0) return spec;
  SparseMatrix& sparse = spec.word_features.emplace();
  sparse.cols = features;
  for (int word = 0; word < words; ++word) {
    sparse.add(word % features, 0.5F);
    for (int i = 1; i < features_per_word; ++i) sparse.add(zipf(features, random), 0.02F);
    sparse.end_row();
  }
  return spec;
}

std::vector<Example> Workload::examples(int count) const {
  Random random(3);
  std::vector<float> unigram(words);
  for (int word = 1; word < words; ++word) unigram[word] = 1.F / word;
  const Sampler sampler(unigram);
  Sampler::Scratch scratch;
  std::vector<Example> examples(count);
  for (Example& example : examples) {
    example.vocab_size = words;
    example.num_chunks = shape.sequences;
    example.chunk_length = shape.steps;
    example.output_weights.assign(shape.positions(), 1);
    for (int p = 0; p < shape.positions(); ++p) {
      example.input_words.push_back(zipf(words, random));
      example.output_words.push_back(zipf(words, random));
    }
    if (samples == 0) continue;
    example.num_samples = samples;
    example.sample_group_size = sample_group_size;
    const size_t group = size_t{1} * sample_group_size * shape.sequences;
    for (size_t first = 0; first < example.output_words.size(); first += group) {
      const Sample& sample =
          sampler.draw({&example.output_words[first], group}, samples, random, scratch);
      std::copy_n(sample.required_indexes.begin(), group, &example.output_words[first]);
      example.sampled_words.insert(example.sampled_words.end(), sample.words.begin(),
                                   sample.words.end());
      example.sample_inv_probs.insert(example.sample_inv_probs.end(), sample.inv_probs.begin(),
                                      sample.inv_probs.end());
    }
  }
  return examples;
}

void evaluate_exactly(Trainer& trainer) {
  Random random(4);
  Sentences sentences;
  for (int i = 1; i <= 128 * 31; ++i) {
    sentences.ids.push_back(zipf(trainer.embedding().vocab_size(), random));
    if (i % 31 == 0) sentences.offsets.push_back(i);
  }
  SequenceScorer(trainer.network(), trainer.embedding(), {}, 1, 2).score(sentences, true);
}

}  // namespace buna
