// A model and phrases inside the search of a recogniser that writes tokens, such as Whisper.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "rescore/fusion/token_judge.h"
#include "text/words/subwords.h"

namespace buna {

// It belongs to one thread.
class Fusion {
 public:
  // `tokens` are the recogniser's, from a tokenizer.json; if null, the model's are. The model and
  // the phrases may be null too.
  Fusion(std::unique_ptr<ScoringModel> model, std::shared_ptr<const Subwords> tokens,
         std::shared_ptr<const Phrases> phrases, const FusionWeights& weights);

  // By id. Special tokens and timestamps are no text.
  const std::vector<std::string>& token_texts() const { return tokens_.texts; }

  // `histories` has all the tokens of each of `beams` so far, and `candidates` as many for each
  // that may come next. Sets the gain of each candidate; 0 for one that is negative or no text. A
  // text begins after the last special token, and timestamps are passed over. A beam that extends
  // one of the last call costs one step of the network.
  void judge(size_t beams, Span<const int64_t> histories, Span<const int64_t> candidates,
             Span<float> gains);

 private:
  using States = std::vector<TokenJudge::State>;  // by judge

  bool is_text(int64_t token) const;
  bool is_timestamp(int64_t token) const;
  void advance(States* states, int64_t token);
  std::vector<States> states_of(size_t beams, Span<const int64_t> histories);

  const std::unique_ptr<const WordModel> model_;
  const std::shared_ptr<const Subwords> given_tokens_;
  const std::shared_ptr<const Phrases> phrases_;
  const TokenTexts tokens_;
  std::vector<std::unique_ptr<TokenJudge>> judges_;
  std::unordered_map<uint64_t, States> last_beams_;  // by the hash of their tokens
};

}  // namespace buna
