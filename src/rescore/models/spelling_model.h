#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "text/words/word_table.h"

namespace buna {

// Tells a plausible unknown word from a garbled one, by a character trigram model of a vocabulary's
// words with Witten-Bell smoothing. Of a large vocabulary, it reads a sample.
class SpellingModel {
 public:
  explicit SpellingModel(const WordTable& words);

  // Its log-probability, less the mean of that of the vocabulary's words.
  float score(std::string_view word) const;

 private:
  struct Counts {
    int32_t as_ngram = 0, as_context = 0, followers = 0;
  };

  float log_prob(std::string_view word) const;

  std::unordered_map<uint64_t, Counts> counts_;
  float mean_ = 0;
};

}  // namespace buna
