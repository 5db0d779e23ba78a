// A cache of the words of a document's last sentences, which are likely to come again: above all
// the names and terms that the network did not expect. After a history h, an earlier place i lends
// its word w the weight
//
//   c * sqrt(p(w | h) / p(w | h_i)) / (age + 30)^0.65
//
// and more if h ends in the words that came before it. The word's probability becomes
// (p + its weights) / (1 + all weights). This goes by probabilities alone, and so suits any
// network.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "score/scorer.h"

namespace buna {

class RecentWords {
 public:
  static constexpr size_t kMostWords = 2000;

  // Notes that each word followed its history, with the network's log-probability. They count from
  // the end of their sentence on.
  void add(const Scorer& scorer, Span<const HistoryId> histories, Span<const int32_t> words,
           Span<const float> log_probs);
  // Changes what Scorer::score() has just given for these.
  void mix(Scorer& scorer, Span<const HistoryId> histories, Span<const int32_t> words,
           Span<float> log_probs);

 private:
  struct Place {
    Scorer::Ending before;
    int32_t word;  // in followers_, its index in words_
    float weight;
  };

  void tabulate();
  float weigh(Scorer::Ending ending, float* values);

  std::deque<Place> places_, unfinished_;  // oldest first
  // What follows from the places, or empty.
  std::vector<int32_t> words_;    // distinct and rising
  std::vector<float> weights_;    // of each, summed over its places
  std::vector<Place> followers_;  // by the word before
  std::vector<float> scratch_;
};

}  // namespace buna
