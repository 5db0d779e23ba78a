#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/tokenizer.h"

namespace buna {

// Where words come from, which decides how they are typed for a pretrained model.
enum class WordSource : uint8_t {
  // A list's, which is seen whole. Only a bare transcript is spelt as a sentence.
  kHypothesis,
  // A lattice's come one at a time, so every path is spelt as a sentence.
  kLattice,
};

// Types a recogniser's words for a pretrained model, whose tokens for a word depend on its place.
class Typist {
 public:
  // What comes before a word.
  enum Place : uint8_t { kNothing, kSentence, kWord, kPunctuation, kUnspacedScript, kPlaces };

  // The tokenizer must outlive this.
  Typist(const Tokenizer& tokenizer, WordSource source) : tokenizer_(tokenizer), source_(source) {}

  // Gives a hypothesis, or a lattice's label or path, the case in which it is typed.
  void respell(std::vector<std::string>* words) const;
  // Overwrites `rows` with those of a word from respell(). The empty word is a sentence's end.
  void type(Place place, std::string_view word, std::vector<int32_t>* rows) const;
  static Place place_after(std::string_view word);

 private:
  const Tokenizer& tokenizer_;
  WordSource source_;
};

}  // namespace buna
