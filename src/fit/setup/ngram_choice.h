#pragma once

#include "nnet/network.h"
#include "text/corpora/corpus.h"

namespace buna {

// Gives a network the commonest n-grams of the text, as many as its xconfig wants at most, with
// vectors of zeros. Of a long text, it counts a sample.
void choose_ngrams(const Corpus& corpus, bool reverse, Network& network);

}  // namespace buna
