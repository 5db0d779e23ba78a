// Mistakes that show only in many lines of a text, and would give a wrong model or wrong scores.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "text/respeller.h"
#include "text/words/word_table.h"

namespace buna {

// Notices utterance ids, which start lines or end them in brackets. They look like no word, are not
// in the vocabulary, and seldom repeat.
class UtteranceIdCheck {
 public:
  // `name` is the text's.
  UtteranceIdCheck(const Spelling& spelling, std::string name);

  // Calls judge() now and then, so that a long text is refused early.
  void add(std::string_view line);
  // Throws Error if most lines so far have an id.
  void judge() const;

 private:
  struct Suspects {
    int64_t plain = 0;  // with letters and digits, as hardly any word has
    int64_t different = 0;
    WordTable recent;
    std::string example;

    void add(std::string_view field);
    bool are_ids(int64_t lines) const;
  };

  const Spelling& spelling_;
  std::string name_;
  int64_t lines_ = 0;  // of two fields or more
  Suspects first_, last_;
};

// What to tell a user whose lines seem to start with ids like `first_word`.
std::string utterance_id_advice(std::string_view first_word);

// Notices a script that is written without spaces, whose sentences would be taken for words.
class UnspacedTextCheck {
 public:
  explicit UnspacedTextCheck(std::string name);

  // Only the first sentences count, and it calls judge() when it has those.
  void add(std::string_view sentence);
  // Throws Error if the words so far are too long to be words.
  void judge() const;

 private:
  std::string name_, example_;
  int64_t sentences_ = 0, words_ = 0, words_in_script_ = 0;
  double length_ = 0;  // of the latter, in Chinese characters or as many letters as say as much
};

// Notices prose that is being read as words, whose commas would become parts of them.
class ProseCheck {
 public:
  // Only the first lines count.
  void add(std::string_view line);
  // Logs a warning about the text `name`, if it is prose.
  void suggest_flag(std::string_view name) const;

 private:
  int64_t words_ = 0, punctuated_ = 0;
  std::string example_;
};

}  // namespace buna
