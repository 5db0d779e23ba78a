#include "rescore/models/typist.h"

#include "text/sentence_case.h"

namespace buna {

void Typist::respell(std::vector<std::string>* words) const {
  if (source_ == WordSource::kLattice) {
    for (std::string& word : *words) word = in_running_case(word);
  } else if (is_bare_transcript(*words)) {
    spell_as_sentence(words);
  }
}

void Typist::type(Place place, std::string_view word, std::vector<int32_t>* rows) const {
  const bool adds_marks = source_ == WordSource::kLattice;
  rows->clear();
  if (word.empty()) return tokenizer_.encode(adds_marks && place == kWord ? "." : "", rows);
  const bool joins = place == kNothing || (place == kUnspacedScript && begins_unspaced(word));
  const bool is_first = place == kNothing || place == kSentence;
  std::string typed = joins ? "" : " ";
  typed += adds_marks && is_first ? with_first_capital(word) : std::string(word);
  tokenizer_.encode(typed, rows);
}

Typist::Place Typist::place_after(std::string_view word) {
  if (word.empty()) return kSentence;
  if (takes_full_stop(word)) return kWord;
  return ends_unspaced(word) ? kUnspacedScript : kPunctuation;
}

}  // namespace buna
