// A language model. Every format is read into this and written from it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "nnet/network.h"
#include "rnnlm/word_vectors.h"
#include "text/words/vocabulary.h"

namespace buna {

// The network reads each word's embedding. A word's score is the dot product of the network's
// output with the word's output vector, plus its bias.
struct Model {
  // The bias of a word that is never predicted.
  static constexpr float kImpossible = -1e4F;

  Network network;
  WordVectors embedding;
  int32_t bos = 0, eos = 0;
  std::optional<WordVectors> output_table = std::nullopt;  // without one, the embedding serves
  SharedArray<float> output_bias = {};                     // by word id, or empty

  // It also says how text is spelt for the model. Kaldi's programs take a model without one.
  std::optional<Vocabulary> vocabulary = std::nullopt;
  bool reversed = false;  // whether it reads sentences from their last word
  // The natural log of each word's unigram probability, by id: -inf for the symbols that are never
  // predicted. Empty if the model was stored without them.
  SharedArray<float> log_unigram = {};
  // Throws Error if the file that the model is mapped from is damaged. It reads all of the file, so
  // it is for those who are about to do the same.
  std::function<void()> verify = [] {};
  // Whether it was trained to keep log Z near 0. If not, every score needs the whole output layer.
  bool normalizes_itself = true;
  // The output table and bias in the form of a product, and then in their place.
  std::optional<PackedWeights> output_weights = std::nullopt;
  // Unless it is empty, the state after `bos`, which then need not be computed: the output, and
  // each layer's cells. Only for a network that has no delays.
  SharedArray<float> first_state = {};

  // Whether it comes from Hugging Face, and so reads text as people type it.
  bool is_pretrained() const { return vocabulary && vocabulary->tokenizer(); }
  // It must have a vocabulary.
  const Vocabulary& words() const;
  int32_t vocab_size() const { return embedding.vocab_size(); }

  // The network's inputs are the words and then its n-grams.
  int32_t input_count() const { return vocab_size() + network.ngrams.size(); }
  void look_up_input(int32_t input, float* out) const;

  const WordVectors& output_vectors() const { return output_table ? *output_table : embedding; }
  WordVectors& output_vectors() { return output_table ? *output_table : embedding; }
  // A word's output vector, followed by its bias if the model has those.
  void look_up_output(int32_t word, float* out) const;
  int output_width() const {
    return output_vectors().table.cols + (output_weights || !output_bias.empty() ? 1 : 0);
  }

  // Throws Error if a part is not valid or does not fit the others.
  void validate() const;
};

// Packs the network, and makes the tables as small or as quick as they can be. With `int8`, also
// turns the weights and the tables to 8 bits.
void compact(Model& model, bool int8);

}  // namespace buna
