// Unigram probabilities by word id, and their file unigram_probs.txt.
#pragma once

#include <vector>

#include "io/file_name.h"
#include "text/words/vocabulary.h"

namespace buna {

// From (weighted) counts by word id. <eps>, <s> and <brk> get 0; every other word first gets
// `smoothing` times the share of those words that were seen, added to its count.
std::vector<double> unigram_probs(const Vocabulary& vocabulary, std::vector<double> counts,
                                  double smoothing = 1);

// Lines `id probability`, one for each of `word_count` words.
std::vector<double> read_unigram_probs(const FileName& name, int word_count);
void write_unigram_probs(const FileName& name, const std::vector<double>& probs);

}  // namespace buna
