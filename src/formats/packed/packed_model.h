// A model in the form that scoring runs and that a packed file holds.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "matrix/operations.h"
#include "matrix/packed_weights.h"
#include "rnnlm/embedding.h"
#include "text/words/vocabulary.h"

namespace buna {

// The part of an affine transform that reads only words. Its product is kept for each word.
struct WordProduct {
  InputPart terms;  // all from Term::kNetworkInput
  PackedWeights weights;
};

// See Lstm for the formulas.
struct PackedRecurrence {
  int delay = 1;
  bool joint = true;
  float cell_scale = 1, recurrent_scale = 1;  // of the two truncations
  PackedWeights weights;
  SharedArray<float> peepholes;
  std::optional<PackedWeights> projection;

  int cells() const { return weights.outputs / 4; }
};

// Every kind of layer is some of these, in this order: an affine transform of the input plus the
// word products, an LSTM's recurrence, a nonlinearity and a renormalization.
struct PackedLayer {
  int dim = 0;
  InputSpec input;  // empty if the word products took it all
  std::optional<PackedWeights> affine;
  std::vector<WordProduct> word_products;
  std::optional<PackedRecurrence> recurrence;
  Nonlinearity nonlinearity = Nonlinearity::kNone;
  float target_rms = 0;
};

// The last layer's value is the output.
struct PackedNetwork {
  int input_dim = 0;
  std::vector<PackedLayer> layers;

  int dim(int source) const { return source < 0 ? input_dim : layers[source].dim; }
  int dim(const InputSpec& input) const;
  std::vector<PackedWeights*> weights();
  std::vector<const PackedWeights*> weights() const;

  // Throws Error, naming the layer, if shapes disagree or a setting is out of range.
  void validate() const;
};

// The word embedding: `table` itself or, with word features, their product with it.
struct PackedEmbedding {
  PackedTable table;
  // Compressed sparse rows, or empty. A mapped file is checked only where it is read.
  SharedArray<int32_t> feature_offsets, features;
  SharedArray<float> feature_values;

  bool has_features() const { return !feature_offsets.empty(); }
  int32_t vocab_size() const {
    return has_features() ? static_cast<int32_t>(feature_offsets.size()) - 1 : table.rows;
  }
  void look_up(int32_t word, float* out) const;
  // The words from `first` on.
  void look_up(int32_t first, View out) const;
  // The same embedding without features.
  PackedEmbedding expanded() const;
};

struct PackedModel {
  PackedNetwork network;
  PackedEmbedding embedding;
  int32_t bos = 0, eos = 0;
  std::optional<Vocabulary> vocabulary = std::nullopt;
  bool reversed = false;  // whether it reads sentences from their last word
  // The natural log of each word's unigram probability, by id: -inf for the symbols that are never
  // predicted. Empty if the model was stored without them.
  SharedArray<float> log_unigram = {};
  // Throws Error if the file that the model is mapped from is damaged. It reads all of the file, so
  // it is for those who are about to do the same.
  std::function<void()> verify = [] {};
};

// It has no vocabulary yet.
PackedModel pack_model(const NetworkSpec& network, EmbeddingSpec embedding, int32_t bos,
                       int32_t eos);
// Expands the word features, which makes look-ups faster, unless they save half of the embedding's
// size. With `int8`, also turns the weights and the table to 8 bits.
void compact(PackedModel& model, bool int8);

}  // namespace buna
