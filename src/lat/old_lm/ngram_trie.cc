#include "lat/old_lm/ngram_trie.h"

#include <cmath>
#include <limits>
#include <unordered_map>
#include <vector>

namespace buna {

// A trie has no links from an n-gram to its suffixes, so they are found as the search goes.
class NgramTrie::Search final : public SearchModel {
 public:
  explicit Search(const NgramTrie& trie)
      : trie_(trie), start_(follow(kEmpty, trie.special_.bos).history) {}

  int32_t start() const override { return start_; }

  void advance(Span<Step> steps) override {
    for (Step& step : steps) {
      const bool ends = step.word == kEndOfSentence;
      Match match = follow(step.state, ends ? trie_.special_.eos : step.word);
      if (!ends && std::isinf(match.cost) && !knows(step.word)) {
        match = follow(step.state, trie_.special_.unk);
        if (match.cost >= kCostOfNever) match = {};
      }
      step.cost = std::abs(match.cost) <= kLargestCost ? match.cost : Match().cost;
      step.key = step.next = match.history;
    }
  }

 private:
  static constexpr int32_t kEmpty = 0;

  struct State {
    int64_t node;
    float backoff_cost;
    int32_t suffix;
  };
  struct Match {
    float cost = std::numeric_limits<float>::infinity();
    // Of the states that end in the word: the longest, and the longest that is a history.
    int32_t longest = kEmpty, history = kEmpty;
  };

  bool knows(int32_t word) const {
    const std::optional<Ngram> unigram = trie_.child(kRoot, word);
    return unigram && std::isfinite(unigram->cost);
  }

  Match follow(int32_t from, int32_t word) {
    const State state = states_[from];
    Match match = from == kEmpty ? Match() : follow(state.suffix, word);
    match.cost += state.backoff_cost;
    const std::optional<Ngram> ngram = trie_.child(state.node, word);
    if (!ngram) return match;
    match.cost = ngram->cost;
    if (ngram->node == kLeaf) return match;
    const auto [entry, is_new] = state_of_node_.try_emplace(ngram->node, states_.size());
    if (is_new) states_.push_back({ngram->node, ngram->backoff_cost, match.longest});
    match.longest = entry->second;
    if (ngram->is_history) match.history = entry->second;
    return match;
  }

  const NgramTrie& trie_;
  std::vector<State> states_{{kRoot, 0, kEmpty}};
  std::unordered_map<int64_t, int32_t> state_of_node_;
  int32_t start_;
};

std::unique_ptr<SearchModel> NgramTrie::begin_search() const {
  return std::make_unique<Search>(*this);
}

}  // namespace buna
