#pragma once

#include <string>
#include <vector>

#include "rescore/lists/hypothesis_list.h"
#include "rescore/models/model_set.h"
#include "rescore/models/word_scorer.h"

namespace buna {

// One thread's scoring of lists.
class ListScorer {
 public:
  // So many bytes of text at a time fill the network's products, and keep its states in the cache.
  static constexpr size_t kBatchBytes = 1 << 15;

  // The models must outlive this.
  explicit ListScorer(const ModelSet& models);

  // Gives each hypothesis the models' scores. Where --arpa is mixed in, the first model's are left
  // to HypothesisList::mix_scores(). Hypotheses share the work on the words that they begin with.
  void score(Span<HypothesisList> lists);

 private:
  WordScorer::State start_after(Span<const std::string> context, WordScorer& scorer);
  void ask(size_t model, WordScorer::State state, Hypothesis* hypothesis);
  void collect(size_t model);

  const ModelSet& models_;
  std::vector<WordScorer> scorers_;
  std::vector<Hypothesis*> askers_;  // of each word that waits for its answer
  std::vector<std::string> words_;
  SpeltWord spelling_;
};

// Its text, with a byte for the end of each hypothesis.
size_t bytes_of(const HypothesisList& list);

}  // namespace buna
