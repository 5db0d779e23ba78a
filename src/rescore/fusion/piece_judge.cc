#include <algorithm>
#include <cmath>
#include <optional>

#include "io/fields.h"
#include "rescore/fusion/token_judge.h"
#include "score/scorer.h"
#include "text/words/subwords.h"

namespace buna {
namespace {

// The model has learnt single sentences, and the recogniser writes several. So where the model
// expects an end, the next word starts afresh.
class PieceJudge final : public TokenJudge {
 public:
  PieceJudge(const WordModel& model, const TokenTexts& tokens, const FusionWeights& weights)
      : tokens_(tokens),
        weights_(weights),
        pieces_(*model.network()->vocabulary().subwords()),
        log_unigram_(model.log_unigram()),
        scorer_(*model.network()) {
    PieceJudge::clear();
  }

  State after(State state, int32_t token) override {
    if (!nodes_[state].ends) ask_of_ends({&state, 1});
    const int32_t row = row_of(token);
    const std::string& text = tokens_.texts[token];
    const bool may_end = text.find_last_of(".?!") + 1 == text.size() || ends_with(text, "。");
    nodes_.push_back({scorer_.successor(context_of(nodes_[state], token), row),
                      may_end ? std::nullopt : std::optional(false)});
    return static_cast<State>(nodes_.size() - 1);
  }

  void judge(Span<const State> states, Span<const Question> questions, Span<float> gains) override {
    std::vector<HistoryId> histories;
    for (const State state : states) histories.push_back(nodes_[state].history);
    if (scorer_.crowded()) scorer_.expect_only(histories);
    if (std::any_of(states.begin(), states.end(), [&](State s) { return !nodes_[s].ends; })) {
      ask_of_ends(states);
    }
    histories.clear();
    std::vector<int32_t> rows;
    for (const auto& [index, token] : questions) {
      histories.push_back(context_of(nodes_[states[index]], token));
      rows.push_back(row_of(token));
    }
    std::vector<float> scores(rows.size());
    scorer_.score(histories, rows, scores);
    for (size_t i = 0; i < rows.size(); ++i) {
      constexpr float kLeastPrior = -20;
      const float prior = std::max(log_unigram_[rows[i]], kLeastPrior);
      gains[i] += weights_.weight * weights_.judgement(scores[i], prior);
    }
  }

  void clear() override {
    scorer_.clear();
    nodes_.assign(1, {Scorer::start(), false});
  }

 private:
  struct Node {
    HistoryId history;
    std::optional<bool> ends;  // whether a sentence does, once the model has been asked
  };

  int32_t row_of(int32_t token) const {
    const int32_t row = token < pieces_.piece_count() ? pieces_.row_of_piece(token) : 0;
    return std::max(row, scorer_.model().vocabulary().unk());
  }

  HistoryId context_of(const Node& node, int32_t token) const {
    const auto first = static_cast<unsigned char>(tokens_.texts[token][0]);
    const bool starts_afresh = node.ends == true && (is_space(first) || first >= 0x80);
    return starts_afresh ? Scorer::start() : node.history;
  }

  // All are asked, so that the network takes them in one step.
  void ask_of_ends(Span<const State> states) {
    std::vector<HistoryId> histories;
    for (const State state : states) histories.push_back(nodes_[state].history);
    const std::vector<int32_t> ends(states.size(), scorer_.model().eos());
    std::vector<float> scores(states.size());
    scorer_.score(histories, ends, scores);
    for (size_t i = 0; i < states.size(); ++i) {
      std::optional<bool>& verdict = nodes_[states[i]].ends;
      verdict = verdict.value_or(scores[i] > std::log(0.5F));
    }
  }

  const TokenTexts& tokens_;
  const FusionWeights weights_;
  const Subwords& pieces_;
  const Span<const float> log_unigram_;
  Scorer scorer_;
  std::vector<Node> nodes_;
};

}  // namespace

std::unique_ptr<TokenJudge> judge_by_pieces(const WordModel& model, const TokenTexts& tokens,
                                            const FusionWeights& weights) {
  return std::make_unique<PieceJudge>(model, tokens, weights);
}

}  // namespace buna
