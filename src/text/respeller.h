// Text as people have it, put into the words of a model that is being scored or trained.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/word_reader.h"
#include "text/words/vocabulary.h"

namespace buna {

// Which words a field of a text stands for. Threads may share it.
class Spelling {
 public:
  // For a vocabulary that is fixed, and must outlive this.
  explicit Spelling(const Vocabulary& vocabulary);
  // For one that is made from the text, and starts with the words of `base` if that is given. New
  // words are composed, and in the case of `base`. `characters` splits CJK words into theirs.
  Spelling(const Vocabulary* base, bool characters, bool prose);

  bool reads_prose() const { return prose_; }
  // Prose as such a model has it: in written_form() or spoken_form().
  std::string plain_form(std::string_view text) const;

  // Whether the vocabulary has `field` as a word, which no subword model does.
  bool has(std::string_view field) const;
  // Whether read() would only copy it. This is quick, and may miss some that it would.
  bool keeps(std::string_view field) const;
  // Whether the line is in capitals, or is folded prose, though the vocabulary's words have both
  // cases.
  bool is_shouted(std::string_view line) const;
  // Overwrites `words`. There are none if the field has only spaces, or what SentencePiece drops.
  void read(std::string_view field, bool shouted, std::vector<std::string>* words) const;

 private:
  bool pieces_have_space_of(std::string_view field) const;
  void add(std::string word, bool shouted, std::vector<std::string>* words) const;

  const Vocabulary* vocabulary_;
  std::optional<WordReader> reader_;
  bool grows_, characters_, prose_;
};

// Rewrites lines by a Spelling, for one thread.
class Respeller {
 public:
  explicit Respeller(const Spelling& spelling) : spelling_(spelling) {}

  // The line's words between ASCII spaces; prose has </s> between its sentences. Valid until the
  // next call, as long as `line` is.
  std::string_view respell(std::string_view line);
  // The same fields, but as they were given unless they were split.
  std::string_view as_given() const { return as_given_; }

 private:
  std::string_view words_of(std::string_view field, bool shouted);
  std::string_view plain_sentences(std::string_view line);

  const Spelling& spelling_;
  WordTable recent_fields_;
  std::vector<std::string> recent_words_, words_;
  std::string plain_, joined_, respelt_, given_;
  std::string_view as_given_;
};

// A word with a CJK character and more, or nothing if the vocabulary has none.
std::string_view find_cjk_compound(const Vocabulary& vocabulary);

// The line without the `(id)` that Sphinx puts after </s>.
std::string_view without_sphinx_id(std::string_view line);

}  // namespace buna
