#pragma once

#include <cstdint>
#include <optional>

#include "lat/old_lm/old_lm.h"

namespace buna {

// Backoff over n-grams that are stored as a tree, oldest word first.
class NgramTrie : public OldLm {
 public:
  std::unique_ptr<SearchModel> begin_search() const final;
  int32_t end_label() const final { return special_.eos; }

 protected:
  static constexpr int64_t kRoot = -1, kLeaf = -2;

  struct Ngram {
    float cost, backoff_cost;
    // Names it in child(). kLeaf if it has neither children nor a backoff cost.
    int64_t node;
    // Whether the history stays this long after it.
    bool is_history;
  };

  virtual std::optional<Ngram> child(int64_t node, int32_t word) const = 0;

  SpecialLabels& special_words() { return special_; }

 private:
  class Search;

  SpecialLabels special_;
};

}  // namespace buna
