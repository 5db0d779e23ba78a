// How a network's InputNgrams are trained: each is one more row of the word features, which has its
// last word's features, one of its own, and those of the shorter n-grams that it ends in. So a rare
// one starts from what those have learnt, and the trainers need know nothing of n-grams.
#pragma once

#include "nnet/input_ngrams.h"
#include "rnnlm/embedding.h"

namespace buna {

// `words` has word features. The n-grams' own rows of the table come after its rows.
EmbeddingSpec with_ngrams(const EmbeddingSpec& words, const InputNgrams& ngrams);
// InputNgrams::vectors from those rows.
PackedTable ngram_vectors(const InputNgrams& ngrams, Matrix own_rows);

}  // namespace buna
