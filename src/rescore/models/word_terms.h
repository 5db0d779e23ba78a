// What a model says of a word, and how that mixes with an n-gram model's view.
#pragma once

#include "base/span.h"
#include "rescore/scores.h"

namespace buna {

struct WordTerm {
  float log_prob = 0;
  float prior = 0;    // the log-probability with no context
  bool known = true;  // if not, log_prob is that of the unknown word
};

struct WordTerms {
  WordTerm own, arpa;  // the second only if a model is mixed in
  bool is_end = false;
  float spelling = 0;  // of a word that neither knows
};

// Adds the word to kModelScoreCount `scores`. As in rnnlm-score, a word that only one model knows
// has no probability in the other. `arpa_weight` is 0 if none is mixed in.
void add_word(const WordTerms& word, double arpa_weight, double* scores);

// The weight under which the words are most likely, kept off the ends so that each model's own
// words stay known.
double likeliest_arpa_weight(Span<const WordTerms> words);

}  // namespace buna
