#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lat/search/search_model.h"
#include "rnnlm/scorer/scorer.h"
#include "text/subwords.h"

namespace buna {

// How a lattice's labels become a model's words. By default they are the same.
struct WordMap {
  std::vector<int32_t> words;  // by label
  int32_t unknown = kNoWord;   // for the labels beyond those
  float unknown_cost = 0;      // added to the model's cost of the unknown word
  // For a subword model, in place of `words`: the spellings, which are split when they are met.
  const WordTable* labels = nullptr;

  int32_t operator()(int32_t label) const {
    if (words.empty()) return label;
    return static_cast<size_t>(label) < words.size() ? words[label] : unknown;
  }
};

// An RNNLM for searches. A state is a whole history, and its key is its last `order` - 1 words.
class NetworkModel final : public SearchModel {
 public:
  // `model` and `words` must outlive this. An order of 0 or less keeps all histories apart.
  NetworkModel(const ScoringModel& model, const WordMap& words, int order);

  int32_t start() const override { return Scorer::start(); }
  void advance(Span<Step> steps) override;
  bool crowded() const override { return scorer_.crowded(); }
  void expect_only(Span<const int32_t> states) override { scorer_.expect_only(states); }
  // Sets only `next` and `key`, which needs no work from the network.
  void name_successor(Step* step);

  // Forgets all states, and starts at the beginning of a text.
  void clear();
  // Forgets all states, and starts where a new sentence follows the sentence `labels`.
  void continue_after(Span<const int32_t> labels);

  // From now on, the labels beyond the map's are these; see Utterance::new_words.
  void set_new_words(const WordTable& words);
  bool can_score(int32_t label) const;
  // Whether it does so without the unknown word.
  bool knows(int32_t label);

 private:
  struct History {
    int32_t before;
    uint64_t word;  // its id, or a hash of its pieces
  };

  // In the order in which the model reads them. Valid until the next call.
  Span<const int32_t> spell(int32_t label);

  Scorer scorer_;
  const WordMap& map_;
  int order_;
  std::vector<History> histories_;  // by state
  std::optional<Speller> speller_;
  WordTable new_words_;
  std::vector<int32_t> ids_, states_, words_;
  std::vector<size_t> ends_;  // of each step, in words_
  std::vector<float> scores_;
};

}  // namespace buna
