// The model that rnnlm-fit starts from. It already gives every word its unigram probability.
//
// Kaldi's models have no bias for each word, so two columns of the embedding stand in. One starts
// at a multiple of the word's log-probability. The other is 1 for every word and is never trained,
// so the output that meets it shifts all scores alike: it is the model's own normalizer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nnet/network.h"
#include "rnnlm/embedding.h"
#include "text/features/feature_list.h"
#include "text/words/vocabulary.h"

namespace buna {

// The constant column comes first.
constexpr int kFixedEmbeddingColumns = 1;

struct InitialModel {
  std::vector<double> unigram;
  std::vector<Feature> features;
  Network network;
  EmbeddingSpec embedding;          // it has word features
  bool has_constant_column = true;  // a model from Kaldi has none
};

// Refuses a network that cannot be a language model.
Network parse_fit_xconfig(const std::string& xconfig, const std::string& name, uint64_t seed);

// `counts` are by word id. `xconfig_name` is for errors.
InitialModel make_initial_model(const Vocabulary& vocabulary, const std::vector<double>& counts,
                                const std::string& xconfig, const std::string& xconfig_name,
                                uint64_t seed);

// Whether every word has 1 in the first column, and a bias of the network's output meets it.
bool finds_constant_column(const Network& network, const EmbeddingSpec& embedding);

// Adds `amount` to the score of every word, in a model with a constant column.
void shift_scores(Network& network, float amount);

}  // namespace buna
