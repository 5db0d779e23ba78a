#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rescore/models/word_scorer.h"
#include "text/tokenizer/tokenizer.h"

namespace buna {

// The words of a model that a recogniser may be about to write, for one thread.
class Completions {
 public:
  // Both must outlive this. A subword model has no words to offer.
  Completions(WordScorer& scorer, const Tokenizer& tokenizer);

  // The commonest few whose tokens begin with those of `text`, which is a word so far as the
  // recogniser has written it. Null if that has no letter or digit. Valid until forget_if_full().
  const std::vector<SpeltWord>* of(const std::string& text);
  void forget_if_full();

 private:
  std::vector<SpeltWord> find(const std::string& text, const std::vector<std::string>& words);
  bool is_spelt_on_from(const std::string& text, const std::vector<int32_t>& tokens,
                        std::string_view rest) const;

  WordScorer& scorer_;
  const Tokenizer& tokenizer_;
  std::vector<std::pair<std::string, int32_t>> sorted_;  // the model's words in lower case, and ids
  std::unordered_map<std::string, std::optional<std::vector<SpeltWord>>> found_;
};

}  // namespace buna
