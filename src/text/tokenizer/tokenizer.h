// A Hugging Face tokenizer.json, as the vocabulary of a language model: byte-level BPE.
//
// A model keeps row 0 free, so the row of a token is one more than its id in the file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/byte_pairs.h"
#include "text/tokenizer/pattern.h"

namespace buna {

// Constant, so threads share it.
class Tokenizer {
 public:
  // A model may have more `tokens` than the file names. A step that is not supported is an Error
  // that names it.
  explicit Tokenizer(std::string json, std::optional<int32_t> tokens = std::nullopt);

  const std::string& json() const { return json_; }
  const WordTable& rows() const { return rows_; }
  // The natural log of each row's frequency, as far as the order of the merges tells.
  std::vector<float> guess_log_unigram() const;

  // These three go by the file's ids, and take an added token for no text.
  int32_t size() const { return rows_.size() - 1; }
  std::string text_of(int32_t id) const;
  std::vector<int32_t> ids_of_plain_text(std::string_view text) const;

  // Appends the rows of a text, which must be UTF-8. Special tokens are neither added nor found.
  void encode(std::string_view text, std::vector<int32_t>* rows) const;
  // The same. `lengths` gets the number of rows for each word, as take_field() finds those. White
  // space goes with the word after it, or else the last; without a word, it counts as one.
  void encode_words(std::string_view text, std::vector<int32_t>* rows,
                    std::vector<int32_t>* lengths) const;

 private:
  struct Split {
    std::optional<Pattern> pattern;
    bool keeps_between = true;
    bool adds_space = false;  // before each piece that it is given, unless it has one
  };

  void read_normalizer(const JsonSettings& step);
  void read_split(const JsonSettings& step, bool* has_bytes);
  void read_added_tokens(const JsonSettings& file, std::vector<std::string>* names);
  void encode_piece(std::string_view piece, size_t split, std::vector<int32_t>* ids) const;

  std::string json_;
  bool composes_ = false;
  AddedTokens raw_tokens_, normalized_tokens_;  // found before normalizing, and after it
  std::vector<Split> splits_;
  std::unique_ptr<const BytePairs> pairs_;
  WordTable rows_;
  std::vector<bool> is_text_;  // by id
};

}  // namespace buna
