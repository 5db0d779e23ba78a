// Texts in memory as the ids that a model reads, and the way back from their scores to the words.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "rnnlm/token_scores.h"
#include "score/scoring_model.h"
#include "text/respeller.h"
#include "text/sentences.h"
#include "text/words/subwords.h"

namespace buna {

// Whether a text begins where a sentence does, and whether it ends where one does.
struct Boundaries {
  bool start = true, end = true;
};

// The terms of texts' scores: each word's in the order of the text, and one for a sentence's end.
struct WordScores {
  std::vector<double> scores;
  std::vector<bool> unknown;
  std::vector<size_t> offsets{0};  // of each text, and of the end

  double total(size_t text) const;
};

void check_utf8(std::string_view text);

class EncodedTexts {
 public:
  // `gap` is the id that stands for the unknown words before a text that starts no sentence.
  EncodedTexts(const ScoringModel& model, const Spelling& spelling, int32_t gap);

  // Reads it as rnnlm-score reads a line. A <s> or </s> in it overrules `boundaries`, unless the
  // model is pretrained.
  void add(std::string_view text, Boundaries boundaries);

  const Sentences& sentences() const { return sentences_; }
  WordScores collect(const TokenScores& tokens) const;

 private:
  struct Term {
    int64_t first_token;
    int tokens;
    bool known;
  };

  void add_typed(std::string_view text, bool starts_sentence);
  void add_word(std::string_view word);
  void add_sentence(Boundaries boundaries);

  const ScoringModel& model_;
  Respeller respeller_;
  int32_t gap_;
  std::optional<Speller> speller_;
  std::vector<std::string_view> words_;  // of the current sentence
  Sentences sentences_;
  std::vector<Term> terms_;
  std::vector<size_t> offsets_{0};
};

}  // namespace buna
