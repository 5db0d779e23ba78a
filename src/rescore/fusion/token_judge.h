// What a source of knowledge says of a text that a recogniser writes a token at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/span.h"
#include "rescore/boost/phrases.h"
#include "rescore/models/word_model.h"
#include "text/tokenizer/tokenizer.h"

namespace buna {

// As in Weights, but a "word" is whatever the model predicts.
struct FusionWeights {
  float weight = 0, prior_share = 0, prior_per_word = 0, unknown_penalty = 0;
  // No judgement is lower, so that what the model has never met can still be written.
  float least_judgement = 0;
  float boost_weight = 0;

  float judgement(float log_prob, float prior) const {
    return std::max(log_prob - prior_share * prior - prior_per_word, least_judgement);
  }
};

// A recogniser's tokens, by the ids of its tokenizer.json.
struct TokenTexts {
  explicit TokenTexts(const Tokenizer& source);

  // Whether `token` begins a word, if the last one so far is `word`.
  bool begins_word(int32_t token, std::string_view word) const;

  const Tokenizer& tokenizer;
  std::vector<std::string> texts;  // empty for one that is no text
};

// It belongs to one thread. What it is made from must outlive it.
class TokenJudge {
 public:
  // Numbers a history of tokens, until clear().
  using State = int32_t;
  static constexpr State kStart = 0;
  struct Question {
    int32_t state;  // an index of the states that go with it
    int32_t token;
  };

  virtual ~TokenJudge() = default;

  virtual State after(State state, int32_t token) = 0;
  // Adds to each of `gains` how much better the text becomes with that token. Later calls go on
  // only from `states`.
  virtual void judge(Span<const State> states, Span<const Question> questions,
                     Span<float> gains) = 0;
  virtual void clear() = 0;
};

// For a model whose pieces are these tokens.
std::unique_ptr<TokenJudge> judge_by_pieces(const WordModel& model, const TokenTexts& tokens,
                                            const FusionWeights& weights);
// For any other. A word's judgement is foreseen from its beginning, and corrected at its end.
std::unique_ptr<TokenJudge> judge_by_words(const WordModel& model, const TokenTexts& tokens,
                                           const FusionWeights& weights);
// A phrase's reward is lent as it is spelt, and taken back if it is left unfinished.
std::unique_ptr<TokenJudge> judge_by_phrases(const Phrases& phrases, const TokenTexts& tokens,
                                             const FusionWeights& weights);

}  // namespace buna
