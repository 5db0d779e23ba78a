#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/random.h"
#include "base/span.h"
#include "ngram/word_prob.h"

namespace buna {

class KaldiReader;
class KaldiWriter;

// Kaldi's SamplingLm: a heavily pruned n-gram model that proposes words for importance sampling.
//
//   P(w | h) = a_h(w) + b_h P(w | h without its oldest word),    P(w | empty) = unigram(w)
//
// A state holds the sparse a_h and the backoff b_h of one history. An absent state has a = 0 and
// b = 1. States form a tree that grows into the past: a state's parent is the one it backs off to.
class SamplingLm {
 public:
  using State = int32_t;
  static constexpr State kEmptyHistory = 0;
  static constexpr State kAbsent = -1;
  static constexpr int kMaxOrder = 64;

  SamplingLm(int order, std::vector<float> unigram);

  static SamplingLm read(KaldiReader& reader);
  void write(KaldiWriter& writer) const;

  int order() const { return order_; }
  int vocab_size() const { return static_cast<int>(unigram_.size()); }
  const std::vector<float>& unigram() const { return unigram_; }
  void set_unigram(std::vector<float> unigram) { unigram_ = std::move(unigram); }

  // States are numbered from 0, parents before their children.
  State num_states() const { return static_cast<State>(states_.size()); }
  // The state of `older_word` followed by the history of `state`, or kAbsent.
  State child(State state, int32_t older_word) const {
    return links_[find_link(state, older_word)].child;
  }
  // Hints that child(), or the accessors of one state, will soon be called.
  void prefetch_child(State state, int32_t older_word) const {
    __builtin_prefetch(&links_[home_slot(state, older_word)]);
    asm volatile("");  // or GCC removes a loop of these as having no effect
  }
  void prefetch_state(State state) const { __builtin_prefetch(&states_[state]); }
  State parent(State state) const { return states_[state].parent; }
  // The state of the longest end of `history` that has one. Histories are oldest word first.
  State longest_state(Span<const int32_t> history) const;
  // The state of exactly `history`, or kAbsent.
  State find_state(Span<const int32_t> history) const;
  std::vector<int32_t> history(State state) const;
  // Those whose history has `length` words, for each length below the order.
  std::vector<std::vector<State>> states_by_length() const;

  float backoff(State state) const { return states_[state].backoff; }
  // Ascending by word.
  Span<const WordProb> entries(State state) const {
    return {entries_.data() + states_[state].first_entry, states_[state].num_entries};
  }
  double prob(State state, int32_t word) const;

  // Finds the state, or adds it and any ancestors that it lacks with a = 0 and b = 1.
  State add_state(Span<const int32_t> history);
  // Gives a state to each history without its latest word, which is what ARPA requires.
  void add_prefix_states();
  void set_backoff(State state, float backoff) { states_[state].backoff = backoff; }
  // At most once for each state.
  void set_entries(State state, Span<const WordProb> entries);

 private:
  struct StateData {
    State parent;
    int32_t oldest_word;
    float backoff = 1;
    uint32_t num_entries = 0;
    size_t first_entry = 0;
  };
  struct Link {
    State parent = kAbsent;
    int32_t word = 0;
    State child = kAbsent;
  };

  size_t home_slot(State parent, int32_t word) const {
    return mix(parent, word) & (links_.size() - 1);
  }
  // The slot that holds this link, or the free one where it belongs.
  size_t find_link(State parent, int32_t word) const {
    for (size_t slot = home_slot(parent, word);; slot = (slot + 1) & (links_.size() - 1)) {
      const Link& link = links_[slot];
      if ((link.parent == parent && link.word == word) || link.child == kAbsent) return slot;
    }
  }
  void link_to_parent(State state);

  int order_;
  std::vector<float> unigram_;
  std::vector<StateData> states_;
  std::vector<WordProb> entries_;
  std::vector<Link> links_;  // a hash table of 2^n slots, at most half full
};

}  // namespace buna
