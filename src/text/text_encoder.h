#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/passages.h"
#include "text/sentence_reader.h"
#include "text/sentences.h"
#include "text/words/subwords.h"
#include "text/words/vocabulary.h"

namespace buna {

// Turns one text into a vocabulary's ids, and notices when the two do not belong together.
class TextEncoder {
 public:
  explicit TextEncoder(const Vocabulary& vocabulary);

  // Appends the sentences of the reader's current line. A word outside the vocabulary becomes the
  // unknown word, or is an Error if there is none. `lengths`, if given, gets the number of ids of
  // each word, which is 1 unless the vocabulary has subwords.
  void encode_line(const SentenceReader& reader, Sentences* sentences,
                   std::vector<int32_t>* lengths = nullptr);

  // If most words so far, or most first words, were unknown: that fact and its likely cause.
  // Otherwise empty.
  std::string mismatch() const;
  // Logs mismatch(), if any, as a warning about the text `name`.
  void warn_of_mismatch(std::string_view name) const;
  // Forgets what it has noticed, but not how words are spelt.
  void begin_text();

 private:
  bool spell(std::string_view word, bool verbatim, std::vector<int32_t>* ids);
  bool knows(std::string_view word) const;
  void note_unknown(std::string_view word, bool is_first);

  const Vocabulary& vocabulary_;
  std::optional<Speller> speller_;
  int64_t words_ = 0, unknown_ = 0, sentences_ = 0, unknown_first_ = 0;
  // Of the first unknown words, how many are known in lower case and in upper case.
  int64_t known_in_lower_ = 0, known_in_upper_ = 0;
  std::string first_word_example_;
};

// All the sentences of a text that fits in memory, such as a dev set. Warns of a mismatch.
// `spelling` is as for read_training_text(), and `lengths` as for encode_line(). `starts` gets the
// places of blank lines and of the files' ends.
Sentences read_sentences(const FileName& name, const Vocabulary& vocabulary,
                         const Spelling* spelling = nullptr,
                         std::vector<int32_t>* lengths = nullptr, DocumentStarts* starts = nullptr);

}  // namespace buna
