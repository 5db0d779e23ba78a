#include <algorithm>
#include <cmath>
#include <utility>

#include "rescore/fusion/token_judge.h"

namespace buna {
namespace {

// Most tokens begin some phrase of a long list. Lending to them early would fill a narrow beam.
float patience_for(const Phrases& phrases) {
  return std::clamp(2 * std::log10(static_cast<float>(phrases.size()) + 1), 3.F, 6.F);
}

class PhraseJudge final : public TokenJudge {
 public:
  PhraseJudge(const Phrases& phrases, const TokenTexts& tokens, float weight)
      : phrases_(phrases), tokens_(tokens), weight_(weight), patience_(patience_for(phrases)) {}

  State after(State state, int32_t token) override {
    const Node& before = nodes_[state];
    const bool begins = tokens_.begins_word(token, before.word);
    Node node{begins ? before.after_word : before.before_word};
    node.word = (begins ? "" : before.word) + tokens_.texts[token];
    node.lent = foresee(node.before_word, node.word);
    node.after_word = node.before_word;
    node.earned = phrases_.advance(&node.after_word, Phrases::form_of(node.word));
    nodes_.push_back(std::move(node));
    return static_cast<State>(nodes_.size() - 1);
  }

  void judge(Span<const State> states, Span<const Question> questions, Span<float> gains) override {
    for (size_t i = 0; i < questions.size(); ++i) {
      const Node& node = nodes_[states[questions[i].state]];
      const std::string& text = tokens_.texts[questions[i].token];
      const float worth = tokens_.begins_word(questions[i].token, node.word)
                              ? static_cast<float>(node.earned) + foresee(node.after_word, text)
                              : foresee(node.before_word, node.word + text);
      gains[i] += weight_ * (worth - node.lent);
    }
  }

  void clear() override { nodes_.resize(1); }

 private:
  struct Node {
    Phrases::State before_word = Phrases::kStart, after_word = Phrases::kStart;
    std::string word{};  // the last one, which may yet grow
    float lent = 0;
    int earned = 0;  // if it does not
  };

  // A text that ends within a phrase keeps its loan, which must not be worth stopping for.
  float foresee(Phrases::State state, std::string_view text) const {
    constexpr float kMostNatsLent = 1.5;
    return phrases_.foresee(state, text, patience_, kMostNatsLent / std::max(weight_, 1e-3F));
  }

  const Phrases& phrases_;
  const TokenTexts& tokens_;
  const float weight_, patience_;
  std::vector<Node> nodes_{1};
};

}  // namespace

std::unique_ptr<TokenJudge> judge_by_phrases(const Phrases& phrases, const TokenTexts& tokens,
                                             const FusionWeights& weights) {
  return std::make_unique<PhraseJudge>(phrases, tokens, weights.boost_weight);
}

}  // namespace buna
