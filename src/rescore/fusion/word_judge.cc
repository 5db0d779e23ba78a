#include <cmath>
#include <utility>

#include "rescore/fusion/completions.h"
#include "rescore/fusion/token_judge.h"
#include "text/prose/sentence_breaks.h"

namespace buna {
namespace {

class WordJudge final : public TokenJudge {
 public:
  WordJudge(const WordModel& model, const TokenTexts& tokens, const FusionWeights& weights)
      : tokens_(tokens),
        weights_(weights),
        scorer_(model, /*priors=*/true, WordSource::kLattice),
        completions_(scorer_, tokens.tokenizer) {}

  State after(State state, int32_t token) override {
    const Node& before = nodes_[state];
    const bool begins = tokens_.begins_word(token, before.word);
    Node node{begins ? before.after_word : before.before_word};
    node.word = (begins ? "" : before.word) + tokens_.texts[token];
    node.after_word = node.before_word;
    scorer_.read(node.word, &words_);
    for (const std::string& word : words_) {
      scorer_.spell(word, &node.spelt.emplace_back());
      node.after_word = scorer_.after(node.after_word, node.spelt.back());
    }
    if (ends_sentence(node.word)) node.after_word = WordScorer::kStart;
    nodes_.push_back(std::move(node));
    return static_cast<State>(nodes_.size() - 1);
  }

  // Asks everything first, so that the network takes one step, and then reads the answers in order.
  void judge(Span<const State> states, Span<const Question> questions, Span<float> gains) override {
    make_room(states);
    std::vector<const std::vector<SpeltWord>*> guesses;
    for (const State state : states) {
      const Node& node = nodes_[state];
      guesses.push_back(ask_ahead(node.before_word, node.word));
      WordScorer::State history = node.before_word;
      for (const SpeltWord& word : node.spelt) {
        scorer_.ask(history, word);
        history = scorer_.after(history, word);
      }
    }
    for (const auto& [index, token] : questions) {
      const Node& node = nodes_[states[index]];
      const std::string& text = tokens_.texts[token];
      guesses.push_back(tokens_.begins_word(token, node.word)
                            ? ask_ahead(node.after_word, text)
                            : ask_ahead(node.before_word, node.word + text));
    }

    const WordTerms* answer = scorer_.answer().data();
    std::vector<float> foreseen, earned(states.size());
    for (size_t i = 0; i < states.size(); ++i) {
      foreseen.push_back(take_judgement(guesses[i], &answer));
      for (size_t n = nodes_[states[i]].spelt.size(); n > 0; --n, ++answer) {
        const WordTerm& term = answer->own;
        earned[i] +=
            term.known ? weights_.judgement(term.log_prob, term.prior) : -weights_.unknown_penalty;
      }
    }
    for (size_t i = 0; i < questions.size(); ++i) {
      const auto [index, token] = questions[i];
      const bool begins = tokens_.begins_word(token, nodes_[states[index]].word);
      const float ahead = take_judgement(guesses[states.size() + i], &answer);
      gains[i] += weights_.weight * ((begins ? earned[index] : 0) + ahead - foreseen[index]);
    }
  }

  void clear() override {
    scorer_.clear();
    nodes_.resize(1);
  }

 private:
  struct Node {
    WordScorer::State before_word = WordScorer::kStart, after_word = WordScorer::kStart;
    std::string word{};              // the last one, which may yet grow
    std::vector<SpeltWord> spelt{};  // what the model reads if it does not
  };

  void make_room(Span<const State> states) {
    completions_.forget_if_full();
    if (!scorer_.crowded()) return;
    std::vector<WordScorer::State> live;
    for (const State state : states) {
      live.insert(live.end(), {nodes_[state].before_word, nodes_[state].after_word});
    }
    scorer_.expect_only(live);
  }

  const std::vector<SpeltWord>* ask_ahead(WordScorer::State history, const std::string& text) {
    const std::vector<SpeltWord>* words = completions_.of(text);
    for (size_t i = 0; words && i < words->size(); ++i) scorer_.ask(history, (*words)[i]);
    return words;
  }

  // Of the words together, as if they were one.
  float take_judgement(const std::vector<SpeltWord>* words, const WordTerms** answer) const {
    if (!words) return 0;
    if (words->empty()) return -weights_.unknown_penalty;
    double probability = 0, prior = 0;
    for (size_t n = words->size(); n > 0; --n, ++*answer) {
      probability += std::exp(double{(*answer)->own.log_prob});
      prior += std::exp(double{(*answer)->own.prior});
    }
    return weights_.judgement(static_cast<float>(std::log(probability)),
                              static_cast<float>(std::log(prior)));
  }

  const TokenTexts& tokens_;
  const FusionWeights weights_;
  WordScorer scorer_;
  Completions completions_;
  std::vector<Node> nodes_{1};
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<TokenJudge> judge_by_words(const WordModel& model, const TokenTexts& tokens,
                                           const FusionWeights& weights) {
  return std::make_unique<WordJudge>(model, tokens, weights);
}

}  // namespace buna
