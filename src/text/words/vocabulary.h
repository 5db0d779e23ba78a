#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "io/file_name.h"
#include "text/words/word_table.h"

namespace buna {

class Subwords;
class Tokenizer;

// Which of a text's words get an id of their own.
struct VocabularyLimits {
  int64_t min_count = 1;
  int32_t max_size = 0;  // special symbols included; 0 for no limit
};

// A model's words, which may be pieces of words. Id 0 is <eps>, and <s>, </s> and <brk> are always
// there, or tokens that stand for them.
class Vocabulary {
 public:
  // The unknown word is `unknown_word` if that is given, else <unk> or <UNK> if there is one.
  explicit Vocabulary(WordTable words, std::string_view unknown_word = {});
  explicit Vocabulary(std::shared_ptr<const Subwords> subwords);
  // It has no unknown word, and its break is its start.
  Vocabulary(std::shared_ptr<const Tokenizer> tokenizer, int32_t bos, int32_t eos);

  // A model's words.txt: lines `word id`, with the ids 0 to size - 1.
  static Vocabulary read(const FileName& name, std::string_view unknown_word = {});
  // A user's list: lines `word id`, whose ids are kept, or one word a line. Missing special
  // symbols are appended. With `other_unknowns`, a list without <unk> may have another name for it.
  static Vocabulary from_word_list(const FileName& name, bool other_unknowns = true);
  // <eps> <s> </s> <brk> <unk>, then the words by falling count, ties in the order of their bytes.
  // With a `base`, its words come first in place of those symbols, and keep their ids.
  static Vocabulary from_counts(const WordTable& words, Span<const int64_t> counts,
                                const VocabularyLimits& limits = {},
                                const Vocabulary* base = nullptr);

  void write(const FileName& name) const;

  const WordTable& words() const { return words_; }
  int32_t size() const { return words_.size(); }
  std::string_view word(int32_t id) const { return words_[id]; }
  // The word's id, or kNoWord.
  int32_t find(std::string_view word) const { return words_.find(word); }
  // The word's id, or unk().
  int32_t id_or_unknown(std::string_view word) const {
    const int32_t id = find(word);
    return id > 0 ? id : unk_;
  }

  // Appends the ids that spell a word of a text: id_or_unknown(), or its pieces. Returns whether
  // none of them is unk(). Throws Error if one would be, and there is no unknown word.
  bool spell(std::string_view word, std::vector<int32_t>* ids) const;
  // Null unless the words are pieces.
  const Subwords* subwords() const { return subwords_.get(); }
  // Null unless they are tokens. Text then goes to this, spaces and all, and not to spell().
  const Tokenizer* tokenizer() const { return tokenizer_.get(); }

  // Whether the model was trained on prose, so that any text is put in the same form for it.
  bool reads_prose() const { return reads_prose_; }
  void set_reads_prose(bool value) { reads_prose_ = value; }
  // Whether that form is written_form(), as for pieces that include punctuation, or spoken_form().
  bool has_punctuated_pieces() const {
    return subwords_ && find(",") != kNoWord && find(".") != kNoWord;
  }

  int32_t bos() const { return bos_; }
  int32_t eos() const { return eos_; }
  int32_t brk() const { return brk_; }
  // kNoWord if there is no unknown word, which only read() and the constructor allow.
  int32_t unk() const { return unk_; }

  // Depends on every word and its id and on the subword model, and is the same on every machine.
  uint64_t checksum() const;

 private:
  WordTable words_;
  int32_t bos_, eos_, brk_, unk_;
  bool reads_prose_ = false;
  std::shared_ptr<const Subwords> subwords_;
  std::shared_ptr<const Tokenizer> tokenizer_;
};

}  // namespace buna
