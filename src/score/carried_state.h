// A recurrent network's way from one sentence of a document to the next. Its cells drift once it
// has read far more than it did in training, and its scores become worse than with no context. So
// from time to time it starts afresh, and reads only the last few sentences again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "score/scorer.h"

namespace buna {

class CarriedState {
 public:
  // As Scorer::successor().
  HistoryId after_word(Scorer& scorer, HistoryId history, int32_t word) {
    read_.push_back(word);
    return scorer.successor(history, word);
  }

  // `history` ends a sentence.
  HistoryId begin_sentence(Scorer& scorer, HistoryId history) {
    constexpr int kMostTokens = 160, kTokensReadAgain = 80;
    const int32_t bos = scorer.model().bos();
    read_.push_back(bos);
    if (read_.size() <= kMostTokens) return scorer.successor(history, bos);
    read_.erase(read_.begin(), std::find(read_.end() - kTokensReadAgain, read_.end(), bos) + 1);
    history = scorer.fresh_start();
    for (const int32_t id : read_) history = scorer.successor(history, id);
    return history;
  }

 private:
  std::vector<int32_t> read_;  // since the last fresh start
};

}  // namespace buna
