#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "text/words/word_table.h"

namespace buna {

class Subwords;

// Reads text as a vocabulary spells words. A word that the vocabulary has is taken as it is. Others
// are tried in the other Unicode form and in the vocabulary's case, and are split at Unicode's
// spaces. If the vocabulary's CJK words are single characters, so are the text's.
//
// Threads may share it.
class WordReader {
 public:
  enum class Text : uint8_t {
    // Its words are meant as they are: case is changed only if the vocabulary has just one.
    kTokenized,
    // As a recogniser writes it: any case is tried, and punctuation that the vocabulary lacks goes.
    kTranscript,
  };

  // `subwords`, if not null, has the pieces that `words` lists. Both must outlive this.
  WordReader(const WordTable& words, const Subwords* subwords, Text kind)
      : words_(words), subwords_(subwords), kind_(kind) {}

  // Appends the words of `text`. Those that the vocabulary lacks are among them.
  void read(std::string_view text, std::vector<std::string>* words) const;

  // Whether the vocabulary's words, but for a few, are in lower case or in upper case.
  bool is_lower_case() const { return habits().lower_case; }
  bool is_upper_case() const { return habits().upper_case; }

 private:
  struct Habits {
    bool lower_case = false, upper_case = false;
    bool single_characters = false;  // of CJK
    bool punctuation = false;        // it has commas and full stops as words or pieces
  };

  // Takes a pass over the vocabulary, so text that needs none is spared it.
  const Habits& habits() const;
  bool knows(std::string_view word) const;
  std::string in_usual_case(std::string_view word) const;
  bool add_if_known(std::string_view word, std::vector<std::string>* words) const;
  void read_word(std::string_view word, std::vector<std::string>* words) const;
  void read_punctuated(std::string_view word, std::vector<std::string>* words) const;
  void add_marks(std::string_view marks, std::vector<std::string>* words) const;

  const WordTable& words_;
  const Subwords* subwords_;
  Text kind_;
  mutable std::once_flag surveyed_;
  mutable Habits habits_;
};

}  // namespace buna
