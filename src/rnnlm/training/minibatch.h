// An example, rearranged so that a device can train on it without asking the host anything. Every
// scatter is turned into a gather here, which fixes the order of its sums.
#pragma once

#include <cstdint>
#include <vector>

#include "base/numbering.h"
#include "matrix/device_array.h"
#include "nnet/sequence.h"
#include "rnnlm/examples/example.h"

namespace buna {

// The active words are those that a sampled example mentions, or all words. The candidates are the
// words that outputs are scored against: each group's sample, or all words but <eps>.
struct Minibatch {
  BatchShape shape;
  int groups = 1;
  std::vector<int32_t> active_words;  // empty for all
  std::vector<int32_t> inputs;        // for each position, an active word
  std::vector<int32_t> candidates;    // active words; empty without sampling
  std::vector<float> inverse_probs;   // for each candidate, with sampling
  std::vector<int32_t> targets;       // for each position, a candidate
  std::vector<float> weights;         // for each position

  // Only as far as gradients need them.
  SparseMatrix positions_of_targets;     // a row for each candidate
  SparseMatrix positions_of_inputs;      // a row for each active word
  SparseMatrix candidates_of_words;      // a row for each active word
  SparseMatrix words_of_features;        // a row for each active feature
  std::vector<int32_t> active_features;  // empty for all
  // Without sampling those two never change, and this names the word features that they are of.
  const SparseMatrix* constant_features = nullptr;
};

// Which rows of the embedding's table a minibatch must give a gradient.
enum class EmbeddingGradient {
  kNone,
  kActiveRows,
  kAllFeatures  // with word features, every row; without, as kActiveRows
};

// Its work grows with the example, and not with the vocabulary, where the example is sampled.
class MinibatchBuilder {
 public:
  // `word_features` may be null, and must outlive the builder.
  MinibatchBuilder(int vocab_size, const SparseMatrix* word_features, EmbeddingGradient gradient);

  // Reuses the minibatch's memory, and what is constant in it: it must be new, or from a builder
  // with the same arguments.
  void build(const Example& example, Minibatch* batch) {
    build_part(example, 0, example.num_chunks, batch);
  }
  // Of some sequences only. The active words and the candidates are still the whole example's, so
  // the gradients of its parts can be added row by row.
  void build_part(const Example& example, int first_sequence, int sequences, Minibatch* batch);

 private:
  void index_words(const Example& example, Minibatch* batch);
  void index_features(int active_count, Minibatch* batch);

  int vocab_size_;
  const SparseMatrix* word_features_;
  EmbeddingGradient gradient_;
  Numbering words_, features_;
};

// For a device that wants steady sizes, a sampled minibatch is padded with active words and
// candidates that nothing refers to. The candidates' number bears on the order of sums, so it
// follows from this minibatch alone, and a resumed run repeats.
struct DeviceMinibatch {
  explicit DeviceMinibatch(Device& device);
  void upload(const Minibatch& batch);
  bool sampled() const { return candidates.size() > 0; }

  BatchShape shape;
  int groups = 1;
  int padding_words = 0;  // the last of the active words
  DeviceArray<int32_t> active_words, inputs, candidates, targets, active_features;
  DeviceArray<float> inverse_probs, weights;
  DeviceSparseMatrix positions_of_targets, positions_of_inputs, candidates_of_words,
      words_of_features;

 private:
  void pad(Minibatch* batch);

  Minibatch padded_;
  size_t word_room_ = 0;
  const SparseMatrix* constant_features_ = nullptr;
};

}  // namespace buna
