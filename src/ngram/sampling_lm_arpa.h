// The sampling model as an ARPA file, which holds P(w | h) where the model holds a_h(w).
#pragma once

#include "io/file_name.h"
#include "ngram/sampling_lm.h"
#include "text/words/vocabulary.h"

namespace buna {

// Any ARPA model will do. An n-gram that is no likelier than by backing off is left out. The
// model's vocabulary ends at the highest word that has a unigram.
SamplingLm read_sampling_arpa(const FileName& name, const Vocabulary& vocabulary);

// Also lists the n-grams that are only histories, as the format requires.
void write_sampling_arpa(SamplingLm lm, const Vocabulary& vocabulary, const FileName& name);

}  // namespace buna
