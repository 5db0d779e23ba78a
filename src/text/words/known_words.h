#pragma once

#include <string_view>

#include "text/sentence_reader.h"
#include "text/words/vocabulary.h"

namespace buna {

// Refuses the reader's current line, with `advice`, if it has a word that the vocabulary lacks.
// Subwords lack none.
inline void require_known_words(const SentenceReader& reader, const Vocabulary& vocabulary,
                                std::string_view advice) {
  if (vocabulary.subwords()) return;
  for (std::string_view text : reader.sentences()) {
    while (!text.empty()) {
      const std::string_view word = take_field(&text);
      if (vocabulary.find(word) != kNoWord) continue;
      reader.lines().fail("{} is not in the vocabulary; {}", in_quotes(word), advice);
    }
  }
}

}  // namespace buna
