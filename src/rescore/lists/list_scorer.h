#pragma once

#include <string>
#include <vector>

#include "rescore/lists/hypothesis_list.h"
#include "rescore/lists/shortlist.h"
#include "rescore/models/model_set.h"
#include "rescore/models/word_scorer.h"

namespace buna {

// One thread's scoring of lists.
class ListScorer {
 public:
  // So many bytes of text at a time fill the networks' products, and keep their states in the
  // cache.
  static size_t batch_bytes(const ModelSet& models) {
    return models.has_pretrained() ? 1 << 13 : 1 << 15;
  }

  // The models must outlive this.
  explicit ListScorer(const ModelSet& models, WordSource source = WordSource::kHypothesis);

  // Gives each hypothesis the models' scores. Where --arpa is mixed in, the first model's are left
  // to HypothesisList::mix_scores(). Hypotheses share the work on the words that they begin with.
  //
  // With a `shortlist`, the scores serve only to choose: pretrained models leave out the hypotheses
  // that it rules out, and the words that all the others begin with.
  void score(Span<HypothesisList> lists, const Shortlist* shortlist = nullptr);

 private:
  using Words = std::vector<std::string>;

  void score_with(size_t model, Span<HypothesisList> lists, bool skips_shared_words);
  void note_length(Hypothesis* hypothesis) const;
  static void compare_lengths(HypothesisList* list);
  size_t count_shared_words(size_t model, const HypothesisList& list, bool* all_alike);
  void ask(size_t model, WordScorer::State state, size_t skipped, Hypothesis* hypothesis);
  void collect(size_t model);

  const ModelSet& models_;
  WordSource source_;
  std::vector<WordScorer> scorers_;
  std::vector<Hypothesis*> askers_;  // of each word that waits for its answer
  Words words_;
  SpeltWord spelling_;
};

// Its text, with a byte for the end of each hypothesis.
size_t bytes_of(const HypothesisList& list);

}  // namespace buna
